// Without a dot product of bytes, weights that need all 8 bits cost as much to multiply as words
// do. Words need no scale for each group, so many columns meet them as words.
#pragma once

#include "half_products.h"
#include "quantized_products.h"

namespace samovar::kernels {
namespace {

// The length of a chunk is then at most 16 bits, so its product with a column of Words fits 31.
constexpr float kPeakWord = 4095;

template <typename Format, typename Source>
void decode_and_widen(Source rows, int64_t first, int count, Pace pace, Strip& strip) {
    constexpr int kSteps = Format::kCoding.group / 4;
    const int groups = count / Format::kCoding.group;
    decode_strip<Format>(rows, first, count, pace, strip);
    Floats peak = splat(1e-30f);
    for (int g = 0; g < groups; ++g) peak = larger(peak, magnitude(strip.scales[g]));
    const Floats factor = splat(kPeakWord) / peak;
    for (int g = groups - 1; g >= 0; --g) {  // backwards, as the words take the bytes' place
        const Ints slopes = pick(rounded(strip.scales[g] * factor), 0, 1, 0, 1);
        SAMOVAR_UNROLL
        for (int i = 1; i <= kSteps; ++i) {
            const int at = (g + 1) * kSteps - i;
            const Ints codes = strip.codes[at];
            strip.codes[2 * at] = multiply_fractions(pick(codes, kNone, 0, kNone, 1), slopes);
            strip.codes[2 * at + 1] = multiply_fractions(pick(codes, kNone, 2, kNone, 3), slopes);
        }
    }
    strip.scales[0] = peak * splat(128 / kPeakWord);
}

template <typename Format, typename Order = Walk<>>
constexpr ProductKernels with_many(ProductKernels kernels) {
    if constexpr (Format::kCoding.is_signed()) {
        constexpr Decode<Order> kDecode = decode_and_widen<Format>;
        kernels.many = tiled_kernel<LongTiles<Words>, kDecode, Order>(pack_words);
        kernels.fewest_of_many = 28;
    }
    return kernels;
}

}  // namespace
}  // namespace samovar::kernels
