#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "bench.h"

namespace {

// Inputs that quantize with no loss, so that the kernels must match the float result closely: whole
// numbers times a scale, with the largest possible in every block. Or else inputs of any kind.
struct Inputs {
    Floats values;
    double rounding;  // of one value, at most, as a share of the largest
};

bool is_half(ggml_type type) { return type == GGML_TYPE_F16 || type == GGML_TYPE_BF16; }
int64_t block_of(ggml_type type) { return std::max<int64_t>(32, ggml_blck_size(type)); }

// With AVX2, a block of inputs for these types is scaled down until no 16-bit sum can overflow.
bool narrows_inputs(ggml_type type) {
    return std::string_view(Bench::isa->name) == "AVX2" &&
           (type == GGML_TYPE_IQ4_NL || type == GGML_TYPE_IQ4_XS);
}

// Of one sign, so that sums come as near an overflow as the scaling lets them.
Inputs inputs_to_narrow(Bench& bench, int64_t count) {
    Floats values = bench.noise(count);
    for (float& value : values) value = std::abs(value);
    return {values, 1.0 / 127};
}

// These need no scaling down: eight add up to at most 254, and the largest stands nearly alone.
Inputs narrow_inputs(Bench& bench, int64_t count, int64_t block, bool extreme) {
    Floats values(count);
    for (int64_t begin = 0; begin < count; begin += block) {
        const float scale = bench.one_of({0.0f, 0.001f, -0.002f, 0.003f, -0.004f});
        for (int i = 0; i < block; ++i)
            values[begin + i] = scale * (extreme ? 31 : bench.between(-31, 31));
        float* run = &values[begin + 16 * bench.between(0, block / 16 - 1)];
        std::fill_n(run, 16, scale * 7);
        run[bench.between(0, 15)] = scale * 127;
    }
    return {values, 0};
}

Inputs make_inputs(Bench& bench, int64_t count, ggml_type type) {
    constexpr int kTop = 127;
    const int kind = bench.between(0, 3);
    if (narrows_inputs(type)) {
        return kind % 3 ? narrow_inputs(bench, count, block_of(type), kind == 1)
                        : inputs_to_narrow(bench, count);
    }
    if (kind == 0) return {bench.noise(count), is_half(type) ? 0 : 0.5 / kTop};
    Floats values(samovar::kernels::round_up(count, block_of(type)));
    const int64_t block = block_of(type);
    for (int64_t begin = 0; begin < count; begin += block) {
        const float scale = bench.one_of({0.0f, 0.001f, -0.002f, 0.003f, -0.004f});
        // With every value at its extreme, a sum that can overflow does.
        for (int i = 0; i < block; ++i) {
            values[begin + i] = scale * (kind == 1 ? kTop : bench.between(-kTop, kTop));
        }
        values[begin + bench.between(0, block - 1)] = scale * kTop;
    }
    values.resize(count);
    return {values, 0};
}

// Gives a block of any bytes scales that are numbers.
void set_scales(Bench& bench, ggml_type type, uint8_t* block) {
    if (type == GGML_TYPE_MXFP4) return void(*block = bench.between(120, 126));
    const auto among = [type](std::initializer_list<ggml_type> types) {
        return std::ranges::count(types, type) > 0;
    };
    const int count =
        1 + among({GGML_TYPE_Q4_1, GGML_TYPE_Q5_1, GGML_TYPE_Q2_K, GGML_TYPE_Q4_K, GGML_TYPE_Q5_K});
    if (among({GGML_TYPE_Q2_K, GGML_TYPE_Q3_K, GGML_TYPE_Q6_K}))
        block += ggml_type_size(type) - 2 * count;
    for (int i = 0; i < count; ++i) {
        const ggml_fp16_t scale = ggml_fp32_to_fp16(bench.between(-100, 100) * 1e-4f);
        std::memcpy(block + 2 * i, &scale, sizeof scale);
    }
}

// For many columns, some kernels round a chunk of weights again, to a scale of its own.
bool rounds_weights(ggml_type type, int64_t columns) {
    const auto& kernels = *Bench::isa->products(type);
    return columns >= kernels.fewest_of_many && kernels.many.multiply != kernels.some.multiply;
}

struct Rounding {
    double inputs;  // of one value, at most, as a share of the largest
    bool weights;
};

double error_of(float result, std::span<const float> row, const float* column, ggml_type type,
                Rounding rounding) {
    double sum = 0, squares = 0, peak = 0, column_squares = 0;
    for (size_t i = 0; i < row.size(); ++i) {
        sum += double{row[i]} * column[i];
        squares += double{row[i]} * row[i];
        peak = std::max<double>(peak, std::abs(column[i]));
        column_squares += double{column[i]} * column[i];
    }
    // Rounding errors add up like a random walk. This allows six deviations of it.
    double allowed = std::sqrt(squares) * peak * (3.5 * rounding.inputs + 3e-5) + 2e-6;
    // Equal weights all err the same way, and a row of small codes has the steps of large ones.
    const bool even = std::ranges::equal(row.first(8), row.subspan(8, 8));
    const double share = is_half(type) ? 3e-4 : even ? 0.12 : 0.006;
    if (rounding.weights) allowed += std::sqrt(squares * column_squares) * share;
    return std::abs(result - sum) / allowed;
}

}  // namespace

// A quantizer avoids some codes, and a file need not: so rows are random bytes, or extreme ones.
ggml_tensor* make_weights(Bench& bench, ggml_type type, Shape shape, Floats& values) {
    if (is_half(type)) {
        values = bench.noise(shape[0] * shape[1] * shape[2]);
        std::fill_n(values.begin(), shape[0], 3.0f);  // as near an overflow as can be
        return bench.tensor(type, shape, values);
    }
    ggml_tensor* weights = bench.allocate(ggml_new_tensor(bench.context(), type, 4, shape.data()));
    for (int64_t row = 0; row < ggml_nrows(weights); ++row) {
        const int fill = row % 3 ? -1 : bench.one_of({0x00, 0xFF, 0x80, 0x7F});
        auto* bytes = static_cast<uint8_t*>(weights->data) + row * weights->nb[1];
        for (size_t i = 0; i < weights->nb[1]; ++i) bytes[i] = fill < 0 ? bench.bits() : fill;
        for (size_t i = 0; i < weights->nb[1]; i += weights->nb[0])
            set_scales(bench, type, bytes + i);
    }
    values.resize(ggml_nelements(weights));
    ggml_get_type_traits(type)->to_float(weights->data, values.data(), values.size());
    return weights;
}

double check_product(unsigned seed, ggml_type type) {
    Bench bench(seed);
    const int64_t length = block_of(type) * bench.one_of({1, 2, block_of(type) > 32 ? 3 : 11}) -
                           (is_half(type) && seed % 2 ? 16 : 0);
    const int64_t rows = bench.one_of({16, 17, 23, 64, seed % 8 ? 70 : 531});
    const int64_t columns =
        rows > 100 ? bench.between(1, 5)
                   : bench.one_of({1, 1, 2, 3, 4, 5, 11, 16, 17, rows < 30 ? 261 : 31});
    const int64_t matrices = bench.one_of({1, 1, 2}), repeats = bench.one_of({1, 1, 2});
    const int64_t planes = matrices * repeats;
    Floats weights;
    ggml_tensor* left = make_weights(bench, type, {length, rows, matrices, 1}, weights);
    Inputs inputs = make_inputs(bench, length * columns * planes, type);
    ggml_tensor* right = bench.tensor(GGML_TYPE_F32, {length, planes, columns, 1}, inputs.values);
    right = ggml_permute(bench.context(), right, 0, 2, 1, 3);
    ggml_tensor* node = ggml_mul_mat(bench.context(), left, right);
    // Nothing, a bias, or a residual. Only the last node has memory, so the two must be one.
    Floats addends{0};
    if (seed % 3) {
        const Shape shape = seed % 3 == 1 ? Shape{rows, 1, 1, 1} : Shape{rows, columns, planes, 1};
        node = ggml_add(bench.context(), node, bench.random(shape, addends));
    }
    const Floats result = bench.compute(node, 1 + seed % 8);

    double worst = 0;
    for (int64_t i = 0; i < std::ssize(result); ++i) {
        const int64_t row = i % rows, column = i / rows % columns, plane = i / rows / columns;
        worst = worse(worst, error_of(result[i] - addends[i % addends.size()],
                                      std::span(weights).subspan(
                                          (plane / repeats * rows + row) * length, length),
                                      &inputs.values[(column * planes + plane) * length], type,
                                      {inputs.rounding, rounds_weights(type, columns * repeats)}));
    }
    return worst;
}

static double check_with_residual(Bench& bench, ggml_type type, int64_t length, int64_t rows,
                                  int64_t columns, int threads, bool rearranged = false) {
    Floats weights, addends;
    ggml_tensor* left = make_weights(bench, type, {length, rows, 1, 1}, weights);
    if (rearranged) bench.rearrange(left, threads % 2);
    Inputs inputs = make_inputs(bench, length * columns, type);
    ggml_tensor* right = bench.tensor(GGML_TYPE_F32, {length, columns, 1, 1}, inputs.values);
    ggml_tensor* product = ggml_mul_mat(bench.context(), left, right);
    ggml_tensor* residual = bench.random({rows, columns, 1, 1}, addends);
    const Floats result = bench.compute(ggml_add(bench.context(), product, residual), threads);

    double worst = 0;
    for (int64_t i = 0; i < rows * columns; ++i) {
        const auto row = std::span(weights).subspan(i % rows * length, length);
        worst =
            worse(worst, error_of(result[i] - addends[i], row, &inputs.values[i / rows * length],
                                  type, {inputs.rounding, rounds_weights(type, columns)}));
    }
    return worst;
}

// With blocks of 32, a row ends in each part of a chunk, after no whole chunk and after some.
double check_one_column(unsigned seed, ggml_type type) {
    Bench bench(seed);
    const int64_t blocks = 1 + (block_of(type) > 32 ? seed % 3 : seed % 24);
    return check_with_residual(bench, type, block_of(type) * blocks, bench.between(16, 50), 1,
                               1 + seed % 3);
}

// One thread's first range of rows is longer than the results that a kernel holds back.
double check_tall_product(unsigned seed, ggml_type type) {
    Bench bench(seed);
    return check_with_residual(bench, type, block_of(type), bench.between(3300, 3400), 1 + seed % 2,
                               1);
}

double check_rearranged_product(unsigned seed, ggml_type type) {
    Bench bench(seed);
    const int64_t length = block_of(type) * bench.between(1, block_of(type) > 32 ? 3 : 19);
    const int64_t columns = seed % 4 < 2 ? 1 : bench.one_of({2, 5, 16, 31});
    return check_with_residual(bench, type, length, bench.between(16, 70), columns, 1 + seed % 8,
                               true);
}

// Two products of one input are one step. Their types differ, and so do their packed inputs.
double check_product_pair(unsigned seed, ggml_type type) {
    Bench bench(seed);
    const int64_t length = 512, rows = bench.one_of({17, 300}), columns = bench.between(1, 4);
    Inputs inputs = narrows_inputs(type) ? inputs_to_narrow(bench, length * columns)
                                         : make_inputs(bench, length * columns, GGML_TYPE_Q4_K);
    ggml_tensor* input = bench.tensor(GGML_TYPE_F32, {length, columns, 1, 1}, inputs.values);
    const ggml_type types[] = {type, GGML_TYPE_Q6_K};
    Floats weights[2];
    ggml_tensor* nodes[2];
    for (int i : {0, 1}) {
        nodes[i] =
            ggml_mul_mat(bench.context(),
                         make_weights(bench, types[i], {length, rows, 1, 1}, weights[i]), input);
    }
    bench.compute(nodes[1], 1 + seed % 8, nodes[0]);

    double worst = bench.steps == 1 ? 0 : INFINITY;
    for (int i : {0, 1}) {
        for (int64_t at = 0; at < rows * columns; ++at) {
            worst = worse(worst, error_of(static_cast<float*>(nodes[i]->data)[at],
                                          std::span(weights[i]).subspan(at % rows * length, length),
                                          &inputs.values[at / rows * length], types[i],
                                          {(narrows_inputs(types[i]) ? 1 : 0.5) / 127, false}));
        }
    }
    return worst;
}

static double check_experts_in(unsigned seed, ggml_type type, bool rearranged) {
    Bench bench(seed);
    const int64_t length = block_of(type) * bench.between(1, 2), rows = bench.between(16, 70);
    const int experts = bench.between(1, 6), used = bench.between(1, experts);
    const int64_t tokens = bench.one_of({1, 2, 5, 29}), slots = bench.one_of({1, used});
    Floats weights;
    ggml_tensor* left = make_weights(bench, type, {length, rows, experts, 1}, weights);
    if (rearranged) bench.rearrange(left, false);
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
        worst = worse(worst, error_of(result[i], std::span(line, length),
                                      &inputs.values[(token * slots + slot % slots) * length], type,
                                      {inputs.rounding,
                                       rounds_weights(type, std::ranges::count(chosen, expert))}));
    }
    return worst;
}

double check_experts(unsigned seed, ggml_type type) { return check_experts_in(seed, type, false); }

double check_rearranged_experts(unsigned seed, ggml_type type) {
    return check_experts_in(seed, type, true);
}
