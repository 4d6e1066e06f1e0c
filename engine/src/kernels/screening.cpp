#include "screening.h"

#include <cmath>
#include <functional>
#include <numeric>

#include "ggml-impl.h"
#include "product.h"

namespace samovar::kernels {
namespace {

// In a row's own deviations. A row is left rough if it falls short of the best by the margin. Those
// that are multiplied in full show whether errors are as expected; past the alarm, none is left.
constexpr float kMargin = 8, kAlarm = 6.5f;

class Screening final : public Operation {
  public:
    Screening(const RearrangedMatrix& matrix, const ggml_tensor& node, const int& best,
              ScreeningRecord& record, int threads)
        : matrix_(matrix),
          rough_(matrix.kernels->rough),
          full_(matrix.kernels->products.few),
          input_(element<float>(*node.src[1], 0, 0)),
          logits_(element<float>(node, 0, 0)),
          rows_(node.ne[0]),
          length_(node.src[0]->ne[0]),
          best_(best),
          record_(record),
          packed_bytes_(round_up(divide_up(length_, kChunk) *
                                     std::max(rough_.packed_chunk_bytes, full_.packed_chunk_bytes),
                                 kCacheLine)),
          threads_(threads),
          peaks_(divide_up(rows_, full_.panel_rows)),
          reaches_(peaks_.size()),
          leaders_(new float[rows_]),
          tasks_(threads) {
        // Nothing may throw once the threads run.
        chosen_.reserve(peaks_.size());
        exact_.reserve(rows_);
    }

    // The rough product, and then three times a choice of strips and their full product.
    int phases() const override { return 7; }
    size_t scratch_bytes() const override { return packed_bytes_ * threads_; }

    void run(int phase, int thread, char* scratch) override {
        char* const packed = scratch + thread * packed_bytes_;
        if (phase == 0) {
            multiply_roughly(thread, packed);
        } else if (phase % 2 == 0) {
            refine_chosen(thread, packed);
        } else if (thread == 0) {
            phase == 1   ? choose_leaders()
            : phase == 3 ? choose_challengers()
                         : choose_all_if_alarmed();
        }
    }

    void rewind() override { tasks_.rewind(), alarmed_ = false; }

  private:
    std::span<float> logits_of(int64_t strip) const {
        const int64_t first = strip * full_.panel_rows;
        return {logits_ + first, logits_ + std::min(rows_, first + full_.panel_rows)};
    }

    const float* deviations_of(int64_t strip) const {
        return &matrix_.deviations[strip * full_.panel_rows];
    }

    float input_length() const {
        return std::sqrt(std::transform_reduce(input_, input_ + length_, input_, 0.0f));
    }

    void multiply(const ProductKernel& kernel, int64_t first, int64_t end, const char* packed) {
        kernel.multiply({matrix_.data, 0, rows_, length_, first, end, false, false, false, packed,
                         1, &logits_, nullptr});
    }

    void multiply_roughly(int thread, char* packed) {
        pack_column(rough_, input_, length_, packed, 1);
        const float margin = kMargin * input_length();
        tasks_.run_ranges(std::ssize(peaks_), 16, thread, [&](Tasks::Range range) {
            multiply(rough_, range.begin, range.end, packed);
            for (int64_t strip = range.begin; strip < range.end; ++strip) {
                float peak = -INFINITY, reach = -INFINITY;
                for (const float* deviation = deviations_of(strip);
                     float logit : logits_of(strip)) {
                    peak = std::max(peak, logit);
                    reach = std::max(reach, logit + margin * *deviation++);
                }
                peaks_[strip] = peak, reaches_[strip] = reach;
            }
        });
    }

    // The least of the best values.
    float bar_among(std::span<const float> values) {
        if (std::ssize(values) < best_) return -INFINITY;
        const auto leaders = std::span(leaders_.get(), best_);
        std::ranges::partial_sort_copy(values, leaders, std::greater());
        return leaders.back();
    }

    void choose(const std::vector<float>& by_strip, float bar) {
        chosen_.clear();
        for (int64_t strip = 0; strip < std::ssize(by_strip); ++strip) {
            if (!(by_strip[strip] >= bar)) continue;
            chosen_.push_back(strip);
            reaches_[strip] = NAN;  // which passes no bar
            rough_rows_ -= std::ssize(logits_of(strip));
        }
        tasks_.rewind();
    }

    void choose_leaders() { rough_rows_ = rows_, choose(peaks_, bar_among(peaks_)); }

    void choose_challengers() {
        exact_.clear();
        for (const int64_t strip : chosen_) {
            std::ranges::copy_if(logits_of(strip), std::back_inserter(exact_),
                                 [](float logit) { return !std::isnan(logit); });
        }
        choose(reaches_, bar_among(exact_));
    }

    void choose_all_if_alarmed() {
        choose(reaches_, alarmed_ ? -INFINITY : NAN);
        record_.note(rough_rows_, rows_);
    }

    void refine_chosen(int thread, char* packed) {
        if (chosen_.empty()) return;
        pack_column(full_, input_, length_, packed, 1);
        const float alarm = kAlarm * input_length();
        tasks_.run(std::ssize(chosen_), 2, thread, [&](int64_t i) {
            const std::span<float> logits = logits_of(chosen_[i]);
            float rough[kMostLanes];
            std::ranges::copy(logits, rough);
            multiply(full_, chosen_[i], chosen_[i] + 1, packed);
            for (size_t r = 0; r < logits.size(); ++r) {
                if (std::abs(logits[r] - rough[r]) > alarm * deviations_of(chosen_[i])[r])
                    alarmed_ = true;
            }
        });
    }

    const RearrangedMatrix& matrix_;
    const ProductKernel &rough_, &full_;
    const float* input_;
    float* logits_;
    int64_t rows_, length_;
    const int& best_;
    ScreeningRecord& record_;
    size_t packed_bytes_;
    int threads_;
    std::vector<float> peaks_, reaches_;  // of each strip: its best logit, and the best it may have
    std::vector<float> exact_;
    std::unique_ptr<float[]> leaders_;
    int64_t rough_rows_ = 0;
    std::vector<int64_t> chosen_;
    std::atomic<bool> alarmed_ = false;
    Tasks tasks_;
};

}  // namespace

std::atomic<uint64_t> logits_left_rough = 0;

void ScreeningRecord::note(int64_t rough_rows, int64_t rows) {
    rough_share_ += (static_cast<double>(rough_rows) / rows - rough_share_) / 16;
    logits_left_rough += rough_rows;
}

bool covers_screening(const RearrangedMatrix& matrix, std::span<ggml_tensor* const> nodes) {
    // A soft cap or a scale may follow, since they keep the order. A bias would not.
    for (size_t i = 1; i < nodes.size(); ++i) {
        const ggml_tensor& node = *nodes[i];
        const bool keeps_order =
            (node.op == GGML_OP_SCALE && ggml_get_op_params_f32(&node, 0) > 0) ||
            (node.op == GGML_OP_UNARY && ggml_get_unary_op(&node) == GGML_UNARY_OP_TANH);
        if (!keeps_order || node.src[0] != nodes[i - 1]) return false;
    }
    return !matrix.deviations.empty() && ggml_nrows(nodes[0]) == 1;
}

std::unique_ptr<Operation> plan_screening(const RearrangedMatrix& matrix, const ggml_tensor& node,
                                          const int& best, ScreeningRecord& record, int threads) {
    return std::make_unique<Screening>(matrix, node, best, record, threads);
}

}  // namespace samovar::kernels
