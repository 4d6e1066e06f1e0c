#include "rows.h"

#include <optional>

#include "ggml-impl.h"

namespace samovar::kernels {
namespace {

constexpr int64_t kValuesInTask = 4096;
constexpr float kQuickGelu = 1.702f;

float* row_of(const ggml_tensor& tensor, int64_t row) {
    const int64_t plane = row / tensor.ne[1];
    return element<float>(tensor, row % tensor.ne[1], plane % tensor.ne[2], plane / tensor.ne[2]);
}

std::optional<Activation> activation_of(const ggml_tensor& node) {
    if (node.op == GGML_OP_GLU) {
        const ggml_glu_op op = ggml_get_glu_op(&node);
        if (op == GGML_GLU_OP_SWIGLU) return {{Activation::kSilu}};
        if (op == GGML_GLU_OP_GEGLU) return {{Activation::kGelu}};
        if (op == GGML_GLU_OP_GEGLU_QUICK) return {{Activation::kSilu, kQuickGelu}};
        if (op == GGML_GLU_OP_SWIGLU_OAI) {
            return {{Activation::kClampedSilu, ggml_get_op_params_f32(&node, 2),
                     ggml_get_op_params_f32(&node, 3)}};
        }
    } else if (node.op == GGML_OP_UNARY) {
        const ggml_unary_op op = ggml_get_unary_op(&node);
        if (op == GGML_UNARY_OP_SIGMOID) return {{Activation::kSigmoid}};
        if (op == GGML_UNARY_OP_TANH) return {{Activation::kTanh}};
        if (op == GGML_UNARY_OP_SILU) return {{Activation::kSilu}};
        if (op == GGML_UNARY_OP_GELU_QUICK) return {{Activation::kSilu, kQuickGelu}};
        if (op == GGML_UNARY_OP_GELU) return {{Activation::kGelu}};
    }
    return std::nullopt;
}

}  // namespace

std::unique_ptr<Operation> plan_activation(const Isa& isa, const ggml_tensor& node, int threads) {
    const std::optional<Activation> how = activation_of(node);
    if (!how || !has_vector_rows(node) || !has_vector_rows(*node.src[0])) return nullptr;
    const bool gated = node.op == GGML_OP_GLU, halves = gated && !node.src[1];
    const ggml_tensor &input = *node.src[0], &gate = gated && !halves ? *node.src[1] : input;
    if (!has_vector_rows(gate)) return nullptr;
    const int64_t width = node.ne[0], pieces = divide_up(width, kValuesInTask);
    const bool swapped = halves && ggml_get_op_params_i32(&node, 1);
    const int64_t input_at = swapped ? width : 0, gate_at = halves && !swapped ? width : 0;
    return make_loop(threads, ggml_nrows(&node) * pieces, divide_up(kValuesInTask, width),
                     [=, &isa, &node, &input, &gate](int64_t task) {
                         const int64_t row = task / pieces, at = task % pieces * kValuesInTask;
                         isa.floats->activate(*how, row_of(input, row) + input_at + at,
                                              gated ? row_of(gate, row) + gate_at + at : nullptr,
                                              std::min(kValuesInTask, width - at),
                                              row_of(node, row) + at);
                     });
}

std::unique_ptr<Operation> plan_norm(const Isa& isa, std::span<ggml_tensor* const> nodes,
                                     int threads) {
    const ggml_tensor &norm = *nodes.front(), &last = *nodes.back(), &input = *norm.src[0];
    if (!has_vector_rows(input) || !has_vector_rows(last)) return nullptr;
    Norm how{norm.op == GGML_OP_NORM, ggml_get_op_params_f32(&norm, 0), 1, nullptr, nullptr};
    for (size_t i = 1; i < nodes.size(); ++i) {
        const ggml_tensor& node = *nodes[i];
        if (node.op == GGML_OP_SCALE) {
            if (ggml_get_op_params_f32(&node, 1) != 0) return nullptr;
            how.factor = ggml_get_op_params_f32(&node, 0);
            continue;
        }
        const ggml_tensor& row = other_operand(node, *nodes[i - 1]);
        if (!has_vector_rows(row) || ggml_nrows(&row) != 1 || row.ne[0] != input.ne[0] ||
            (overlap(row, last) && (row.data != last.data || ggml_nrows(&last) > 1))) {
            return nullptr;
        }
        (node.op == GGML_OP_MUL ? how.weights : how.biases) = row_of(row, 0);
    }
    // The allocator may have given the input's memory to a later node, at another place.
    if (last.data == input.data ? !ggml_are_same_stride(&last, &input) : overlap(last, input)) {
        return nullptr;
    }
    return make_loop(threads, ggml_nrows(&input), divide_up(kValuesInTask, input.ne[0]),
                     [=, &isa, &input, &last](int64_t row) {
                         isa.floats->normalize(how, row_of(input, row), input.ne[0],
                                               row_of(last, row));
                     });
}

}  // namespace samovar::kernels
