#include "product.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "ggml-backend.h"

namespace samovar::kernels {
namespace {

// Up to here, each thread packs all the inputs for itself, which costs less than waiting.
constexpr int64_t kFewColumns = 4;
constexpr int64_t kMemoryBoundColumns = 6;
constexpr int64_t kFewestWeightsInTask = 1 << 15;

class Product final : public Operation {
  public:
    Product(const ProductKernel& kernel, const ggml_tensor& node, int threads)
        : kernel_(kernel),
          node_(node),
          weights_(*node.src[0]),
          blocks_(weights_.ne[0] / ggml_blck_size(weights_.type)),
          threads_(threads),
          packing_(threads),
          multiplying_(threads) {
        // Nothing may throw once the threads run.
        columns_.reserve(ggml_nrows(&node));
        outputs_.reserve(ggml_nrows(&node));
        groups_.reserve(std::min(ggml_nrows(&node), divide_up(ggml_nrows(&node), kMaxColumns) +
                                                        weights_.ne[2] * weights_.ne[3]));
        if (!has_experts()) list_columns();
    }

    int phases() const override { return has_experts() + !packs_privately() + 1; }

    size_t scratch_bytes() const override {
        return packed_bytes() * (packs_privately() ? threads_ : 1);
    }

    void run(int phase, int thread, char* scratch) override {
        if (has_experts() && phase == 0) {
            if (thread == 0) list_expert_columns();
        } else if (phase + 1 < phases()) {
            packing_.run(std::ssize(columns_), thread, [&](int64_t i) { pack(i, scratch); });
        } else {
            if (packs_privately()) {
                scratch += thread * packed_bytes();
                for (int64_t i = 0; i < std::ssize(columns_); ++i) pack(i, scratch);
            }
            multiply(thread, scratch);
        }
    }

  private:
    struct Column {
        const char* weights;
        const float* input;
        float* output;
        size_t group = 0;
    };

    // Neighbouring columns that meet the same matrix, and are packed together.
    struct Group {
        int64_t first;
        int count;
    };

    bool has_experts() const { return node_.op == GGML_OP_MUL_MAT_ID; }
    bool packs_privately() const { return ggml_nrows(&node_) <= kFewColumns; }
    size_t column_bytes() const { return blocks_ * kernel_.packed_block_bytes; }
    size_t packed_bytes() const {
        return round_up(ggml_nrows(&node_) * column_bytes(), kCacheLine);
    }

    void list_columns() {
        const ggml_tensor& inputs = *node_.src[1];
        for (int64_t i3 = 0; i3 < inputs.ne[3]; ++i3) {
            for (int64_t i2 = 0; i2 < inputs.ne[2]; ++i2) {
                const char* matrix = element(weights_, 0, i2 / (inputs.ne[2] / weights_.ne[2]),
                                             i3 / (inputs.ne[3] / weights_.ne[3]));
                for (int64_t i1 = 0; i1 < inputs.ne[1]; ++i1) {
                    columns_.push_back({matrix, element<float>(inputs, i1, i2, i3),
                                        element<float>(node_, i1, i2, i3)});
                }
            }
        }
        form_groups();
    }

    // The graph itself chooses the experts, so this waits until the node runs.
    void list_expert_columns() {
        const ggml_tensor &inputs = *node_.src[1], &chosen = *node_.src[2];
        for (int64_t token = 0; token < chosen.ne[1]; ++token) {
            for (int64_t slot = 0; slot < chosen.ne[0]; ++slot) {
                const int32_t expert = element<int32_t>(chosen, token, 0)[slot];
                float* output = element<float>(node_, slot, token);
                if (expert < 0) {
                    std::fill_n(output, node_.ne[0], 0.0f);
                    continue;
                }
                columns_.push_back({element(weights_, 0, expert),
                                    element<float>(inputs, slot % inputs.ne[1], token), output});
            }
        }
        form_groups();
    }

    void form_groups() {
        std::ranges::sort(columns_, {},
                          [](const Column& c) { return std::tie(c.weights, c.output); });
        for (auto run = columns_.begin(); run != columns_.end();) {
            const auto end = std::find_if(
                run, columns_.end(), [&](const Column& c) { return c.weights != run->weights; });
            for (int64_t left = divide_up(end - run, kMaxColumns); left > 0; --left) {
                const int64_t even = round_up((end - run) / left, kColumnsAtOnce);
                const int count = static_cast<int>(std::min<int64_t>(even, end - run));
                groups_.push_back({run - columns_.begin(), count});
                for (Column& column : std::span(run, count)) {
                    column.group = groups_.size() - 1;
                    outputs_.push_back(column.output);
                }
                run += count;
            }
        }
    }

    void pack(int64_t index, char* packed) const {
        const Group& group = groups_[columns_[index].group];
        packed += group.first * column_bytes() + (index - group.first) * kernel_.packed_block_bytes;
        kernel_.pack(columns_[index].input, blocks_, packed, group.count);
    }

    // Memory is read half again as fast in eight long streams as in one. With many columns it is
    // not the limit, and neighbouring rows are cheaper to store.
    int64_t spread() const {
        const int64_t panels = divide_up(weights_.ne[1], kPanelRows);
        if (std::ssize(columns_) > kMemoryBoundColumns * std::ssize(groups_)) return 1;
        // Streams that are a power of two apart would compete for the same lines of the cache.
        return panels > 1 && panels * weights_.nb[1] % 1024 == 0 ? panels + 1 : panels;
    }

    void multiply(int thread, const char* packed) {
        const int64_t rows = weights_.ne[1], apart = spread();
        const int64_t panels = std::max(apart, divide_up(rows, kPanelRows));
        const int64_t least = divide_up(kFewestWeightsInTask, kPanelRows * weights_.ne[0]);
        multiplying_.run_ranges(
            panels * std::ssize(groups_), least, thread, [&](int64_t at, int64_t end) {
                while (at < end) {
                    const Group& group = groups_[at / panels];
                    const int64_t first = at % panels, count = std::min(end - at, panels - first);
                    kernel_.multiply({columns_[group.first].weights, weights_.nb[1], rows, apart,
                                      first, first + count, blocks_,
                                      packed + group.first * column_bytes(), group.count,
                                      &outputs_[group.first]});
                    at += count;
                }
            });
    }

    const ProductKernel& kernel_;
    const ggml_tensor &node_, &weights_;
    int64_t blocks_;
    int threads_;
    std::vector<Column> columns_;
    std::vector<float*> outputs_;
    std::vector<Group> groups_;
    Tasks packing_, multiplying_;
};

}  // namespace

bool covers_product(const Isa& isa, const ggml_tensor& node) {
    const bool experts = node.op == GGML_OP_MUL_MAT_ID;
    if (node.op != GGML_OP_MUL_MAT && !experts) return false;
    const ggml_tensor& weights = *node.src[0];
    // Weights that ggml has repacked are not in a host buffer.
    const bool as_in_file = !weights.buffer || ggml_backend_buffer_is_host(weights.buffer);
    return isa.product(weights.type) && as_in_file && has_plain_rows(weights, weights.type) &&
           has_plain_rows(*node.src[1], GGML_TYPE_F32) && has_plain_rows(node, GGML_TYPE_F32) &&
           (!experts || has_plain_rows(*node.src[2], GGML_TYPE_I32));
}

std::unique_ptr<Operation> plan_product(const Isa& isa, const ggml_tensor& node, int threads) {
    return std::make_unique<Product>(*isa.product(node.src[0]->type), node, threads);
}

}  // namespace samovar::kernels
