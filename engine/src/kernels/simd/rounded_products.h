// With a dot product of bytes, many columns meet the blocks of 256 weights as plain bytes.
#pragma once

#include "quantized_products.h"

namespace samovar::kernels {
namespace {

// Weights that are rounded to 8 bits with one scale for a chunk, as ggml's inputs are for them.
struct Bytes {
    static constexpr Scheme kScheme{kChunk, kChunk, kChunk, kWideBias != 0, false, Summing::kDot};
    using Column = Input<kScheme>;

    static SAMOVAR_INLINE Ints start(const Column& input) { return start_sum(input, 0); }
    template <int kStrips>
    static SAMOVAR_INLINE void dot(Ints* sums, const Ints* codes, Ints inputs) {
        SAMOVAR_UNROLL
        for (int s = 0; s < kStrips; ++s) sums[s] = in_order(dot_bytes(sums[s], codes[s], inputs));
    }
};

template <Coding kCoding>
void round_to_bytes(Strip& strip) {
    constexpr int kGroups = kChunk / kCoding.group, kSteps = kCoding.group / 4;
    constexpr int kFlip = kCoding.is_signed() ? 128 : 0;
    // Around the middle code, the error of a rounded factor is least.
    constexpr int kMiddle = (kCoding.low + kCoding.high + 1) / 2;
    const auto weight = [&](int group, float level) {
        return multiply_add(strip.scales[group], splat(level),
                            kCoding.offset ? strip.offsets[group] : zeros());
    };
    Floats peak = splat(1e-30f);
    for (int g = 0; g < kGroups; ++g) {
        peak = larger(
            peak, larger(magnitude(weight(g, kCoding.low)), magnitude(weight(g, kCoding.high))));
    }
    // Each byte is worked out in a word of its own, with 8 bits of fraction.
    const Floats factor = splat(127 * 256) / peak;
    for (int g = 0; g < kGroups; ++g) {
        const Ints slope = rounded(strip.scales[g] * factor);
        const Floats rest = to_floats(slope) * splat(-(kMiddle + kCoding.bias + kFlip));
        const Ints start =
            rounded(multiply_add(weight(g, kMiddle), factor, rest) + splat(256 * kWideBias + 128));
        const Ints slopes = pick(slope, 0, 1, 0, 1), starts = pick(start, 0, 1, 0, 1);
        SAMOVAR_UNROLL
        for (int i = 0; i < kSteps; ++i) {
            Ints& codes = strip.codes[g * kSteps + i];
            const Ints plain = codes ^ splat8(kFlip), high = splat32(0xFF00FF00);
            const Ints even = add16(multiply16(plain & splat32(0x00FF00FF), slopes), starts);
            const Ints odd = add16(multiply16(pick(plain, 1, kNone, 3, kNone), slopes), starts);
            codes = pick(even, 1, kNone, 3, kNone) | (odd & high);
        }
    }
    strip.scales[0] = peak * splat(1.0f / 127);
}

template <typename Format>
void decode_to_bytes(Rows rows, int64_t first, int count, Pace pace, Strip& strip) {
    decode_strip<Format>(rows, first, count, pace, strip);
    round_to_bytes<Format::kCoding>(strip);
}

template <typename Format>
constexpr ProductKernels with_many(ProductKernels kernels) {
    if constexpr (Format::kCoding.span == kChunk) {
        kernels.many = tiled_kernel<LongTiles<Bytes>, decode_to_bytes<Format>>(
            pack_bytes<Bytes::kScheme, kWideBias>);
    }
    return kernels;
}

}  // namespace
}  // namespace samovar::kernels
