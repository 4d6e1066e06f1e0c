#include <algorithm>

#include "bench.h"

namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double gelu(double x) {
    return 0.5 * x * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
}

Shape any_shape(Bench& bench) {
    const int64_t width = bench.one_of({16, 48, 960, 4112});
    return {width, bench.between(1, 3), width > 100 ? 1 : bench.one_of({1, 40}),
            bench.between(1, 2)};
}

}  // namespace

double check_norm(unsigned seed, ggml_type) {
    Bench bench(seed);
    const Shape shape = any_shape(bench);
    const int64_t width = shape[0];
    Floats input, weights(width, 1.0f), biases(width);
    ggml_tensor* node = bench.random(shape, input, bench.one_of({1e-4f, 1.0f, 1e4f}));
    const bool centred = seed % 2;
    node = (centred ? ggml_norm : ggml_rms_norm)(bench.context(), node, 1e-6f);
    // Only the last node has memory, so several pass only if they are computed as one.
    if (seed % 3 == 1)
        node = ggml_mul(bench.context(), node, bench.random({width, 1, 1, 1}, weights));
    if (seed % 3 == 1 && seed % 4 < 2)
        node = ggml_add(bench.context(), node, bench.random({width, 1, 1, 1}, biases));
    if (seed % 3 == 2)
        node = ggml_scale(bench.context(), node, 0.25f), weights.assign(width, 0.25f);
    const Floats result = bench.compute(node, 1 + seed % 8);

    double worst = 0;
    for (size_t row = 0; row < input.size(); row += width) {
        double mean = 0, squares = 0;
        for (int64_t i = 0; centred && i < width; ++i) mean += double{input[row + i]} / width;
        for (int64_t i = 0; i < width; ++i) squares += std::pow(input[row + i] - mean, 2);
        for (int64_t i = 0; i < width; ++i) {
            const double plain =
                (input[row + i] - mean) / std::sqrt(squares / width + 1e-6) * weights[i] +
                biases[i];
            worst = worse(worst, float_error(result[row + i], plain));
        }
    }
    return worst;
}

double check_activation(unsigned seed, ggml_type) {
    Bench bench(seed);
    Shape shape = any_shape(bench);
    const int kind = seed % 9;
    const int64_t width = shape[0];
    const bool halves = kind < 3 && bench.between(0, 1), swapped = halves && bench.between(0, 1);
    shape[0] *= 1 + halves;
    Floats input, gate;
    ggml_context* context = bench.context();
    ggml_tensor* x = bench.random(shape, input, bench.one_of({1, 5, 100}));
    ggml_tensor* g = bench.random(shape, gate, 5);
    constexpr ggml_glu_op kGated[] = {GGML_GLU_OP_SWIGLU, GGML_GLU_OP_GEGLU,
                                      GGML_GLU_OP_GEGLU_QUICK};
    constexpr ggml_unary_op kUnary[] = {GGML_UNARY_OP_SILU, GGML_UNARY_OP_GELU,
                                        GGML_UNARY_OP_SIGMOID, GGML_UNARY_OP_TANH,
                                        GGML_UNARY_OP_GELU_QUICK};
    const Floats result = bench.compute(halves      ? ggml_glu(context, x, kGated[kind], swapped)
                                        : kind < 3  ? ggml_glu_split(context, x, g, kGated[kind])
                                        : kind == 3 ? ggml_swiglu_oai(context, x, g, 1.702f, 7)
                                                    : ggml_unary(context, x, kUnary[kind - 4]),
                                        1 + seed % 8);
    double worst = 0;
    for (size_t i = 0; i < result.size(); ++i) {
        const size_t at = i / width * shape[0] + i % width;
        const double a = input[at + swapped * width];
        const double b = halves ? input[at + !swapped * width] : gate[at];
        const double capped = std::min(a, 7.0);
        const double plain[] = {a * sigmoid(a) * b,
                                gelu(a) * b,
                                a * sigmoid(1.702 * a) * b,
                                capped * sigmoid(1.702 * capped) * (std::clamp(b, -7.0, 7.0) + 1),
                                a * sigmoid(a),
                                gelu(a),
                                sigmoid(a),
                                std::tanh(a),
                                a * sigmoid(1.702 * a)};
        worst = worse(worst, float_error(result[i], plain[kind]));
    }
    return worst;
}
