#include "product.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "ggml-backend.h"

namespace samovar::kernels {
namespace {

// Up to here, each thread packs all the inputs for itself, which costs less than waiting.
constexpr int64_t kFewColumns = 4;
constexpr int64_t kFewestWeightsInTask = 1 << 15;
// Columns are cut into more groups to give every thread work, but not into smaller ones than this.
constexpr int64_t kFewestColumnsInGroup = 32;

size_t largest_chunk(const ProductKernels& kernels) {
    return std::max({kernels.few.packed_chunk_bytes, kernels.some.packed_chunk_bytes,
                     kernels.many.packed_chunk_bytes});
}

class Product final : public Operation {
  public:
    Product(const ProductKernels& kernels, const ggml_tensor& node, const ggml_tensor& last,
            const RearrangedMatrix* copy, int threads, bool many_streams)
        : kernels_(kernels),
          node_(node),
          last_(last),
          weights_(*node.src[0]),
          copy_(copy),
          addend_(&last == &node ? nullptr : &other_operand(last, node)),
          rows_(weights_.ne[1]),
          length_(weights_.ne[0]),
          row_bytes_(weights_.nb[1]),
          column_bytes_(round_up(divide_up(length_, kChunk) * largest_chunk(kernels), kCacheLine)),
          packed_bytes_(ggml_nrows(&node) * column_bytes_),
          has_experts_(node.op == GGML_OP_MUL_MAT_ID),
          packs_privately_(ggml_nrows(&node) <= kFewColumns),
          threads_(threads),
          many_streams_(many_streams),
          packing_(threads),
          multiplying_(threads) {
        // Nothing may throw once the threads run.
        columns_.reserve(ggml_nrows(&node));
        outputs_.reserve(ggml_nrows(&node));
        groups_.reserve(std::min(ggml_nrows(&node), ggml_nrows(&node) / kFewestColumnsInGroup +
                                                        weights_.ne[2] * weights_.ne[3]));
        if (!has_experts_) list_columns();
    }

    int phases() const override { return has_experts_ + !packs_privately_ + 1; }

    size_t scratch_bytes() const override {
        return packed_bytes_ * (packs_privately_ ? threads_ : 1);
    }

    void run(int phase, int thread, char* scratch) override {
        if (has_experts_ && phase == 0) {
            if (thread == 0) list_expert_columns();
        } else if (phase + 1 < phases()) {
            packing_.run(std::ssize(columns_), 1, thread, [&](int64_t i) { pack(i, scratch); });
        } else {
            if (packs_privately_) {
                scratch += thread * packed_bytes_;
                for (int64_t i = 0; i < std::ssize(columns_); ++i) pack(i, scratch);
            }
            multiply(thread, scratch);
        }
    }

    void rewind() override {
        packing_.rewind();
        multiplying_.rewind();
        if (has_experts_) columns_.clear(), outputs_.clear(), groups_.clear(), panel_rows_ = 1;
    }

  private:
    struct Column {
        const char* weights;
        const float* input;
        float* output;
        const float* addend = nullptr;
        size_t group = 0;
    };

    // Neighbouring columns that meet the same matrix, and are packed together.
    struct Group {
        int64_t first;
        int count;
        const ProductKernel* kernel;
    };

    const char* matrix_at(int64_t i2, int64_t i3) const {
        return copy_ ? copy_->data + i2 * copy_->stride : element(weights_, 0, i2, i3);
    }

    void list_columns() {
        const ggml_tensor& inputs = *node_.src[1];
        for (int64_t i3 = 0; i3 < inputs.ne[3]; ++i3) {
            for (int64_t i2 = 0; i2 < inputs.ne[2]; ++i2) {
                const char* matrix = matrix_at(i2 / (inputs.ne[2] / weights_.ne[2]),
                                               i3 / (inputs.ne[3] / weights_.ne[3]));
                for (int64_t i1 = 0; i1 < inputs.ne[1]; ++i1) {
                    columns_.push_back({matrix, element<float>(inputs, i1, i2, i3),
                                        element<float>(last_, i1, i2, i3)});
                    if (!addend_) continue;
                    const int64_t* sizes = addend_->ne;
                    columns_.back().addend =
                        element<float>(*addend_, i1 % sizes[1], i2 % sizes[2], i3 % sizes[3]);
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
                columns_.push_back({matrix_at(expert, 0),
                                    element<float>(inputs, slot % inputs.ne[1], token), output});
            }
        }
        form_groups();
    }

    const ProductKernel& kernel_for(int64_t columns) const {
        return columns <= kernels_.most_of_few     ? kernels_.few
               : columns < kernels_.fewest_of_many ? kernels_.some
                                                   : kernels_.many;
    }

    void form_groups() {
        std::ranges::sort(columns_, {},
                          [](const Column& c) { return std::tie(c.weights, c.output); });
        for (auto run = columns_.begin(); run != columns_.end();) {
            const auto end = std::find_if(
                run, columns_.end(), [&](const Column& c) { return c.weights != run->weights; });
            const ProductKernel& kernel = kernel_for(end - run);
            for (int64_t left = count_groups(kernel, end - run); left > 0; --left) {
                const int count = static_cast<int>((end - run) / left);
                groups_.push_back({run - columns_.begin(), count, &kernel});
                panel_rows_ = std::max<int64_t>(panel_rows_, kernel.panel_rows);
                for (Column& column : std::span(run, count)) {
                    column.group = groups_.size() - 1;
                    outputs_.push_back(column.output);
                    if (addend_) addends_.push_back(column.addend);
                }
                run += count;
            }
        }
    }

    // Each group decodes the weights anew, so there are as few as keep the threads busy.
    int64_t count_groups(const ProductKernel& kernel, int64_t columns) const {
        const int64_t panels = divide_up(rows_, kernel.panel_rows);
        const int64_t wanted =
            divide_up(kTasksPerThread * threads_ * columns, panels * std::ssize(columns_));
        return std::max(divide_up(columns, kMostColumns),
                        std::min(wanted, columns / kFewestColumnsInGroup));
    }

    void pack(int64_t index, char* packed) const {
        const Group& group = groups_[columns_[index].group];
        const size_t bytes = group.kernel->packed_chunk_bytes;
        packed += group.first * column_bytes_ + (index - group.first) * bytes;
        pack_column(*group.kernel, columns_[index].input, length_, packed, group.count);
    }

    // Tasks are counted in the tallest panels of any group.
    void multiply(int thread, const char* packed) {
        const int64_t panels = divide_up(rows_, panel_rows_);
        const int64_t least = divide_up(kFewestWeightsInTask, panel_rows_ * length_);
        multiplying_.run_ranges(
            panels * std::ssize(groups_), least, thread, [&](Tasks::Range range) {
                for (int64_t at = range.begin, end = range.end; at < end;) {
                    const Group& group = groups_[at / panels];
                    const int64_t first = at % panels, count = std::min(end - at, panels - first);
                    const int64_t end_row = std::min(rows_, (first + count) * panel_rows_);
                    const int own_rows = group.kernel->panel_rows;
                    group.kernel->multiply(
                        {columns_[group.first].weights, row_bytes_, rows_, length_,
                         first * panel_rows_ / own_rows, divide_up(end_row, own_rows),
                         many_streams_ && group.count <= kMemoryBoundColumns,
                         first > 0 && range.follows, first + count < panels && range.followed,
                         packed + group.first * column_bytes_, group.count, &outputs_[group.first],
                         addend_ ? &addends_[group.first] : nullptr});
                    at += count;
                }
            });
    }

    const ProductKernels& kernels_;
    const ggml_tensor &node_, &last_, &weights_;
    const RearrangedMatrix* copy_;
    const ggml_tensor* addend_;
    // Copies: by each product's turn, the weights before it have pushed the tensors out of the
    // caches.
    int64_t rows_, length_;
    size_t row_bytes_, column_bytes_, packed_bytes_;
    bool has_experts_, packs_privately_;
    int threads_;
    bool many_streams_;
    int64_t panel_rows_ = 1;
    std::vector<Column> columns_;
    std::vector<float*> outputs_;
    std::vector<const float*> addends_;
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
    // ggml has a quicker way than multiplying for the matrices that it has a hint about.
    const bool hinted = !experts && node.op_params[1] != GGML_HINT_NONE;
    return isa.products(weights.type) && as_in_file && !hinted && weights.ne[0] % 16 == 0 &&
           weights.ne[1] >= kMostLanes && has_plain_rows(weights, weights.type) &&
           has_plain_rows(*node.src[1], GGML_TYPE_F32) && has_plain_rows(node, GGML_TYPE_F32) &&
           (!experts || has_plain_rows(*node.src[2], GGML_TYPE_I32));
}

bool covers_sum(const ggml_tensor& product, const ggml_tensor& sum) {
    const ggml_tensor& addend = other_operand(sum, product);
    // The allocator may have given the sum memory that the product is still reading.
    return has_plain_rows(sum, GGML_TYPE_F32) && has_plain_rows(addend, GGML_TYPE_F32) &&
           addend.ne[0] == sum.ne[0] && !overlap(sum, *product.src[0]) &&
           !overlap(sum, *product.src[1]);
}

std::unique_ptr<Operation> plan_product(const Isa& isa, const ggml_tensor& node,
                                        const ggml_tensor& last, const RearrangedMatrix* copy,
                                        int threads, bool many_streams) {
    const auto& kernels = copy ? copy->kernels->products : *isa.products(node.src[0]->type);
    return std::make_unique<Product>(kernels, node, last, copy, threads, many_streams);
}

void pack_column(const ProductKernel& kernel, const float* values, int64_t length, char* packed,
                 int columns) {
    for (int64_t at = 0; at < length; at += kChunk, packed += columns * kernel.packed_chunk_bytes)
        kernel.pack(values + at, static_cast<int>(std::min<int64_t>(kChunk, length - at)), packed);
}

}  // namespace samovar::kernels
