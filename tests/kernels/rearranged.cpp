#include <algorithm>
#include <functional>

#include "bench.h"

namespace {

struct Screened {
    bool keeps_the_best;  // in their places, bit for bit, with nothing else among them
    double rough_share;
};

Screened screen(Bench& bench, ggml_tensor* weights, Floats input, int threads) {
    bench.rearrange(weights, true);
    ggml_tensor* column = bench.tensor(GGML_TYPE_F32, {weights->ne[0], 1, 1, 1}, input);
    const auto logits = [&] {
        return bench.compute(ggml_mul_mat(bench.context(), weights, column), threads);
    };
    const Floats plain = logits();
    const int best = bench.rearranged.best = bench.one_of({1, 2, 7});
    const Floats screened = logits();

    Floats sorted = plain;
    std::ranges::sort(sorted, std::greater());
    Screened result{true, 0};
    for (size_t i = 0; i < plain.size(); ++i) {
        if (screened[i] == plain[i]) continue;
        result.keeps_the_best &= plain[i] < sorted[best - 1] && screened[i] < sorted[best - 1];
        result.rough_share += 1.0 / plain.size();
    }
    return result;
}

}  // namespace

double check_lookup(unsigned seed, ggml_type type) {
    Bench bench(seed);
    const int64_t block = ggml_blck_size(type), length = block * bench.between(1, 600 / block);
    const int rows = bench.between(16, 50);
    Floats values;
    ggml_tensor* weights = make_weights(bench, type, {length, rows, 1, 1}, values);
    bench.rearrange(weights, seed % 2);
    ggml_tensor* chosen = bench.allocate(ggml_new_tensor_1d(bench.context(), GGML_TYPE_I32, rows));
    for (int row = 0; row < rows; ++row) static_cast<int32_t*>(chosen->data)[row] = row;
    const Floats result =
        bench.compute(ggml_get_rows(bench.context(), weights, chosen), 1 + seed % 8);
    return result == values ? 0 : INFINITY;
}

double check_screening(unsigned seed, ggml_type type) {
    Bench bench(seed);
    const int64_t length =
        type == GGML_TYPE_Q8_0 ? 32 * bench.between(4, 11) : 256 * (1 + seed % 2);
    const int64_t rows = bench.between(1500, 1600);
    Floats values = bench.noise(length * rows), input = bench.noise(length);
    input[0] *= seed % 3 * 10;  // as a model's hidden state has outliers
    // The last row, whose strip may be a short one, is sometimes the best.
    if (seed % 2) std::ranges::copy(input, values.end() - length);
    ggml_tensor* weights = bench.tensor(type, {length, rows, 1, 1}, values);
    const Screened result = screen(bench, weights, input, 1 + seed % 8);
    return result.keeps_the_best && result.rough_share > 0.25 ? 0 : INFINITY;
}

// The lower bits of some rows all err the same way. One such row hides far down the rough order.
double check_screening_alarm(unsigned seed, ggml_type type) {
    Bench bench(seed);
    constexpr int kLength = 256, kRows = 400;
    Floats values(kLength * kRows);
    const int hidden = bench.between(kRows / 2, kRows - 1);
    for (int row = 0; row < kRows; ++row) {
        // Roughly, 0 to 15 are 7.5, and 16 to 31 are 23.5.
        const auto begin = values.begin() + row * kLength;
        std::fill_n(begin, kLength, row == hidden ? 15 : 0);
        for (int i = 0; i < kLength; ++i) {
            if (row < 64 && i % 2) begin[i] = 16;
            if (i % 32 == 0) begin[i] = 127;  // so that a step is 1
        }
    }
    ggml_tensor* weights = bench.tensor(type, {kLength, kRows, 1, 1}, values);
    const Screened result = screen(bench, weights, Floats(kLength, 1), 1 + seed % 8);
    return result.keeps_the_best && result.rough_share == 0 ? 0 : INFINITY;
}
