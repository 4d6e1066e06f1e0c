#include "rearranging.h"

#include <new>
#include <string_view>

#include "ggml-backend.h"
#include "pages.h"

namespace samovar::kernels {
namespace {

constexpr int64_t kBytesInStep = 2 << 20;

bool is_mapped(const ggml_tensor& weights) {
    return weights.buffer &&
           std::string_view(ggml_backend_buffer_name(weights.buffer)) == "CPU_Mapped";
}

bool has_whole_matrices(const ggml_tensor& tensor) {
    return tensor.ne[3] == 1 && ggml_is_contiguous(&tensor) && tensor.ne[1] >= kMostLanes;
}

}  // namespace

void RearrangedWeights::add(const Isa& isa, const ggml_tensor& weights, bool gives_logits) {
    const auto* kernels = isa.rearranged ? isa.rearranged(weights.type, gives_logits) : nullptr;
    if (!kernels || !weights.data || !has_whole_matrices(weights)) return;
    if (!numbers_.emplace(weights.data, matrices_.size()).second) return;
    const size_t stride = round_up(kernels->bytes(weights.ne[1], weights.ne[0]), kCacheLine);
    matrices_.push_back({&weights, kernels, bytes_, stride});
    if (gives_logits && kernels->rough.multiply) matrices_.back().deviations.resize(weights.ne[1]);
    bytes_ += stride * weights.ne[2];
}

bool RearrangedWeights::allocate(size_t room) {
    const auto end_of = [](const RearrangedMatrix& matrix) {
        return matrix.offset + matrix.stride * matrix.original->ne[2];
    };
    const auto left_out = std::ranges::upper_bound(matrices_, room, {}, end_of);
    if (left_out == matrices_.begin()) return false;
    const size_t bytes = end_of(left_out[-1]);
    memory_.reset(new (std::nothrow) char[bytes + kCacheLine]);
    if (!memory_) return false;
    matrices_.erase(left_out, matrices_.end());
    bytes_ = bytes;
    advise(memory_.get(), bytes_, Advice::kHugePages);
    char* const aligned = memory_.get() + -reinterpret_cast<uintptr_t>(memory_.get()) % kCacheLine;
    for (RearrangedMatrix& matrix : matrices_) matrix.data = aligned + matrix.offset;
    return true;
}

bool RearrangedWeights::advance(size_t room) {
    if (done_ == matrices_.size() || (!memory_ && !allocate(room))) return false;
    RearrangedMatrix& matrix = matrices_[done_];
    const ggml_tensor& original = *matrix.original;
    const int64_t rows = original.ne[1], row_bytes = original.nb[1];
    const int64_t expert = rows_done_ / rows, first = rows_done_ % rows;
    const int64_t end =
        std::min(rows, first + round_up(divide_up(kBytesInStep, row_bytes), kMostLanes));
    matrix.kernels->rearrange({element(original, 0, expert), original.nb[1], rows, original.ne[0],
                               first, end, matrix.data + expert * matrix.stride,
                               matrix.deviations.empty() ? nullptr : matrix.deviations.data()});
    rows_done_ += end - first;
    // From the first row, since a job between two steps has read them all again.
    if (is_mapped(original)) advise(original.data, rows_done_ * row_bytes, Advice::kLetGo);
    if (rows_done_ == ggml_nrows(&original)) ++done_, rows_done_ = 0;
    return true;
}

const RearrangedMatrix* RearrangedWeights::find(const ggml_tensor& weights) const {
    const auto found = numbers_.find(weights.data);
    if (found == numbers_.end() || found->second >= done_) return nullptr;
    const RearrangedMatrix& matrix = matrices_[found->second];
    const bool whole = weights.type == matrix.original->type && has_whole_matrices(weights) &&
                       ggml_are_same_shape(&weights, matrix.original);
    return whole ? &matrix : nullptr;
}

std::unique_ptr<Operation> plan_lookup(const RearrangedWeights& weights, const ggml_tensor& node,
                                       int threads) {
    if (node.op != GGML_OP_GET_ROWS) return nullptr;
    const RearrangedMatrix* matrix = weights.find(*node.src[0]);
    const ggml_tensor& chosen = *node.src[1];
    if (!matrix || !ggml_is_matrix(node.src[0]) || !ggml_is_vector(&chosen) ||
        !has_plain_rows(chosen, GGML_TYPE_I32) || !has_plain_rows(node, GGML_TYPE_F32)) {
        return nullptr;
    }
    return make_loop(threads, chosen.ne[0], 4, [matrix, &node, &chosen](int64_t i) {
        const int64_t row = element<int32_t>(chosen, 0, 0)[i], rows = matrix->original->ne[1];
        GGML_ASSERT(0 <= row && row < rows);
        matrix->kernels->read_row(matrix->data, rows, node.ne[0], row, element<float>(node, i, 0));
    });
}

}  // namespace samovar::kernels
