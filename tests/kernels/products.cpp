#include <algorithm>
#include <span>

#include "bench.h"

namespace {

// Inputs that quantize with no loss, so that the kernels must match the float result closely: whole
// numbers times a scale, with the largest possible in every block. Or else inputs of any kind.
struct Inputs {
    Floats values;
    double rounding;  // of one value, at most, as a share of the largest
};

Inputs make_inputs(Bench& bench, int64_t count, ggml_type type) {
    const int top = type == GGML_TYPE_Q8_0 ? 2047 : 127;
    const int kind = bench.between(0, 3);
    if (kind == 0) return {bench.noise(count), 0.5 / top};
    Floats values(count);
    const int64_t block = ggml_blck_size(type);
    for (int64_t begin = 0; begin < count; begin += block) {
        const float scale = bench.one_of({0.0f, 0.001f, -0.002f, 0.003f, -0.004f});
        // With every value at its extreme, a sum that can overflow does.
        for (int i = 0; i < block; ++i) {
            values[begin + i] = scale * (kind == 1 ? top : bench.between(-top, top));
        }
        values[begin + bench.between(0, block - 1)] = scale * top;
    }
    return {values, 0};
}

ggml_tensor* make_weights(Bench& bench, ggml_type type, Shape shape, Floats& values) {
    values = bench.noise(shape[0] * shape[1] * shape[2] * shape[3]);
    ggml_tensor* weights = bench.tensor(type, shape, values);
    // A quantizer avoids some codes, and a file need not: rows of extreme bytes, and random ones.
    const size_t size = ggml_type_size(type);
    const size_t scales_at = type == GGML_TYPE_Q6_K ? size - 2 : 0;
    const size_t scale_bytes = type == GGML_TYPE_Q4_K || type == GGML_TYPE_Q5_K ? 4 : 2;
    for (int64_t row = 0; row < ggml_nrows(weights); row += 2) {
        const int fill = bench.one_of({0x00, 0xFF, 0x80, 0x7F, -1});
        auto* bytes = static_cast<uint8_t*>(weights->data) + row * weights->nb[1];
        for (size_t i = 0; i < weights->nb[1]; ++i) {
            if (i % size - scales_at >= scale_bytes)
                bytes[i] = fill < 0 ? bench.between(0, 255) : fill;
        }
    }
    ggml_get_type_traits(type)->to_float(weights->data, values.data(), values.size());
    return weights;
}

double error_of(float result, const float* row, const float* column, int64_t length,
                double rounding) {
    double sum = 0, squares = 0, peak = 0;
    for (int64_t i = 0; i < length; ++i) {
        sum += double{row[i]} * column[i];
        squares += double{row[i]} * row[i];
        peak = std::max<double>(peak, std::abs(column[i]));
    }
    // Rounding errors add up like a random walk. This allows six deviations of it.
    const double allowed = std::sqrt(squares) * peak * (3.5 * rounding + 3e-5) + 1e-7;
    return std::abs(result - sum) / allowed;
}

}  // namespace

double check_product(unsigned seed, ggml_type type) {
    Bench bench(seed);
    const int64_t length = ggml_blck_size(type) * bench.one_of({1, 2, 3, 5});
    const int64_t rows = bench.one_of({1, 7, 8, 9, 23, seed % 8 ? 33 : 531});
    const int64_t columns =
        rows > 100 ? bench.between(1, 5) : bench.one_of({1, 2, 3, 4, 5, 31, 49, 97});
    const int64_t matrices = bench.one_of({1, 1, 2}), repeats = bench.one_of({1, 1, 2});
    const int64_t planes = matrices * repeats;
    Floats weights;
    ggml_tensor* left = make_weights(bench, type, {length, rows, matrices, 1}, weights);
    Inputs inputs = make_inputs(bench, length * columns * planes, type);
    ggml_tensor* right = bench.tensor(GGML_TYPE_F32, {length, planes, columns, 1}, inputs.values);
    right = ggml_permute(bench.context(), right, 0, 2, 1, 3);
    const Floats result = bench.compute(ggml_mul_mat(bench.context(), left, right), 1 + seed % 8);

    double worst = 0;
    for (int64_t i = 0; i < std::ssize(result); ++i) {
        const int64_t row = i % rows, column = i / rows % columns, plane = i / rows / columns;
        worst = worse(worst, error_of(result[i], &weights[(plane / repeats * rows + row) * length],
                                      &inputs.values[(column * planes + plane) * length], length,
                                      inputs.rounding));
    }
    return worst;
}

double check_experts(unsigned seed, ggml_type type) {
    Bench bench(seed);
    const int64_t length = ggml_blck_size(type) * bench.between(1, 2), rows = bench.between(1, 20);
    const int experts = bench.between(1, 6), used = bench.between(1, experts);
    const int64_t tokens = bench.one_of({1, 2, 5, 61}), slots = bench.one_of({1, used});
    Floats weights;
    ggml_tensor* left = make_weights(bench, type, {length, rows, experts, 1}, weights);
    Inputs inputs = make_inputs(bench, length * slots * tokens, type);
    ggml_tensor* right = bench.tensor(GGML_TYPE_F32, {length, slots, tokens, 1}, inputs.values);
    ggml_tensor* ids =
        bench.allocate(ggml_new_tensor_2d(bench.context(), GGML_TYPE_I32, used, tokens));
    const std::span chosen(static_cast<int32_t*>(ids->data), used * tokens);
    for (int32_t& expert : chosen) expert = bench.between(-1, experts - 1);  // -1 is none
    const Floats result =
        bench.compute(ggml_mul_mat_id(bench.context(), left, right, ids), 1 + seed % 8);

    const Floats zeros(length);
    double worst = 0;
    for (int64_t i = 0; i < std::ssize(result); ++i) {
        const int64_t row = i % rows, slot = i / rows % used, token = i / rows / used;
        const int expert = chosen[i / rows];
        const float* line = expert < 0 ? zeros.data() : &weights[(expert * rows + row) * length];
        worst = worse(worst, error_of(result[i], line,
                                      &inputs.values[(token * slots + slot % slots) * length],
                                      length, inputs.rounding));
    }
    return worst;
}
