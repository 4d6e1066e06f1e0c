// The formats with blocks of 32 weights. lanes.h says what their functions do.
#pragma once

#include "lanes.h"

namespace samovar::kernels::avx2 {
namespace {

SAMOVAR_INLINE void add_scaled(__m256 weights_scale, float input_scale, __m256i sum,
                               __m256& result) {
    result = _mm256_fmadd_ps(_mm256_mul_ps(weights_scale, _mm256_set1_ps(input_scale)),
                             _mm256_cvtepi32_ps(sum), result);
}

// Q4_0 and Q5_0: the scale, perhaps 4 bytes of fifth bits, and 16 of nibbles.
template <bool kFifthBit>
struct Biased {
    using Input = Bytes32;
    static constexpr size_t kBytes = kFifthBit ? 22 : 18;

    SAMOVAR_INLINE void add(Rows rows, size_t at, const Input* inputs, int columns, __m256i*,
                            __m256* results) {
        __m256i bytes[4], fifth[4], weights[8];
        transpose(rows, at + kBytes - 16, bytes);
        if (kFifthBit) transpose(rows, at + 2, fifth);
        SAMOVAR_UNROLL
        for (int i = 0; i < 8; ++i) {
            weights[i] = nibbles(bytes[i % 4], i / 4);
            if (!kFifthBit) continue;
            const __m256i bits = _mm256_set1_epi32(static_cast<int>(0x08040201u << (i % 2 * 4)));
            const __m256i own = _mm256_and_si256(pick(fifth[0], i / 2, i / 2, i / 2, i / 2), bits);
            weights[i] = _mm256_or_si256(weights[i], masked(_mm256_cmpeq_epi8(own, bits), 0x10));
        }
        const __m256 scale = gather_halves(rows, at);
        for_columns(columns, [&]<int kCount>(int first) SAMOVAR_INLINE_LAMBDA {
            __m256i sums[kCount];
            dot<kCount>(weights, 8, inputs + first, 0, sums);
            SAMOVAR_UNROLL
            for (int c = 0; c < kCount; ++c) {
                const Input& input = inputs[first + c];
                const __m256i exact = _mm256_add_epi16(
                    sums[c], broadcast4(kFifthBit ? input.unbias16 : input.unbias8));
                add_scaled(scale, input.scale, _mm256_madd_epi16(exact, _mm256_set1_epi16(1)),
                           results[first + c]);
            }
        });
    }
};

// The scale, and 32 signed bytes. Each goes to the top of a 16-bit lane, which keeps its sign.
struct Q8 {
    using Input = Words32;
    static constexpr size_t kBytes = 34;

    SAMOVAR_INLINE __m256i widen(__m256i bytes, bool odd) {
        return odd ? _mm256_and_si256(bytes, _mm256_set1_epi16(-256)) : _mm256_slli_epi16(bytes, 8);
    }

    SAMOVAR_INLINE void add(Rows rows, size_t at, const Input* inputs, int columns, __m256i* whole,
                            __m256* results) {
        const __m256 scale = gather_halves(rows, at);
        SAMOVAR_UNROLL
        for (int half = 0; half < 2; ++half) {
            __m256i bytes[4], weights[8];
            transpose(rows, at + 2 + 16 * half, bytes);
            SAMOVAR_UNROLL
            for (int i = 0; i < 8; ++i) weights[i] = widen(bytes[i / 2], i % 2);
            for_columns(columns, [&]<int kCount>(int first) SAMOVAR_INLINE_LAMBDA {
                __m256i sums[kCount];
                SAMOVAR_UNROLL
                for (int i = 0; i < 8; ++i) {
                    SAMOVAR_UNROLL
                    for (int c = 0; c < kCount; ++c) {
                        const int16_t* pair =
                            inputs[first + c].values[i % 2] + 8 * half + i / 2 * 2;
                        const __m256i products = _mm256_madd_epi16(weights[i], broadcast4(pair));
                        sums[c] = in_order(i == 0 ? products : _mm256_add_epi32(sums[c], products));
                    }
                }
                SAMOVAR_UNROLL
                for (int c = first; c < first + kCount; ++c) {
                    if (half == 0) {
                        whole[c] = sums[c - first];
                    } else {
                        add_scaled(scale, inputs[c].scale,
                                   _mm256_add_epi32(whole[c], sums[c - first]), results[c]);
                    }
                }
            });
        }
    }

    SAMOVAR_INLINE void add_one(Rows rows, size_t at, const Input& input, __m256* across, __m256&) {
        prefetch<kBytes>(rows, kPanelRows, at);
        const __m256i even = load32(input.values[0]), odd = load32(input.values[1]);
        SAMOVAR_UNROLL
        for (int r = 0; r < kPanelRows; ++r) {
            const __m256i bytes = in_order(load32(rows[r] + at + 2));
            const __m256i sum = _mm256_add_epi32(_mm256_madd_epi16(widen(bytes, false), even),
                                                 _mm256_madd_epi16(widen(bytes, true), odd));
            add_scaled(half_everywhere(rows[r] + at), input.scale, sum, across[r]);
        }
    }
};

}  // namespace
}  // namespace samovar::kernels::avx2
