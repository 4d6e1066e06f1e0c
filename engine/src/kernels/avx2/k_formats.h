// The formats with blocks of 256 weights. lanes.h says what their functions do.
#pragma once

#include "lanes.h"

namespace samovar::kernels::avx2 {
namespace {

// Q4_K and Q5_K: a header of 16 bytes, perhaps 32 of fifth bits, and 128 of nibbles.
template <bool kFifthBit>
struct ScaleAndMin {
    using Input = Bytes256;
    static constexpr size_t kNibbles = kFifthBit ? 48 : 16;
    static constexpr size_t kBytes = kNibbles + 128;
    static constexpr int kRun = kFifthBit ? 4 : 8;  // vectors of products whose sum fits 16 bits

    // Eight scales or eight mins, of six bits each, are spread over the header's last 12 bytes.
    SAMOVAR_INLINE __m256i four_of_eight(const __m256i* header, bool mins, bool upper) {
        const __m256i low = header[1 + mins];
        if (!upper) return masked(low, 0x3F);
        return _mm256_or_si256(nibbles(header[3], mins), masked(shifted_left(low, -2), 0x30));
    }

    SAMOVAR_INLINE __m256i scale_twice(const __m256i* header, int part) {
        return pick(four_of_eight(header, false, part / 4), part % 4, kNone, part % 4, kNone);
    }

    // Brings the whole-number sums of a block to scale, and takes off the mins.
    SAMOVAR_INLINE void finish(const __m256i* header, const Input* inputs, int columns,
                               const __m256i* whole, __m256* results) {
        const __m256 scale = lane_halves(header[0], false),
                     min_scale = lane_halves(header[0], true);
        __m256i mins[4];
        SAMOVAR_UNROLL
        for (int i = 0; i < 8; i += 2) {
            mins[i / 2] = pick(four_of_eight(header, true, i / 4), i % 4, kNone, i % 4 + 1, kNone);
        }
        for (int c = 0; c < columns; ++c) {
            __m256i offset = _mm256_setzero_si256();
            SAMOVAR_UNROLL
            for (int i = 0; i < 4; ++i) {
                offset = _mm256_add_epi32(
                    offset, _mm256_madd_epi16(mins[i], broadcast4(inputs[c].sums + 2 * i)));
            }
            const __m256 sum = _mm256_fnmadd_ps(min_scale, _mm256_cvtepi32_ps(offset),
                                                _mm256_mul_ps(scale, _mm256_cvtepi32_ps(whole[c])));
            results[c] = _mm256_fmadd_ps(sum, _mm256_set1_ps(inputs[c].scale), results[c]);
        }
    }

    SAMOVAR_INLINE __m256i unpack(__m256i bytes, const __m256i& fifth, int part) {
        const __m256i low = nibbles(bytes, part % 2);
        return kFifthBit ? _mm256_or_si256(low, masked(shifted_left(fifth, 4 - part), 0x10)) : low;
    }

    SAMOVAR_INLINE void add(Rows rows, size_t at, const Input* inputs, int columns, __m256i* whole,
                            __m256* results) {
        __m256i header[4], fifth[8], scales[8];
        transpose(rows, at, header);
        if (kFifthBit) transpose32(rows, at + 16, fifth);
        SAMOVAR_UNROLL
        for (int part = 0; part < 8; ++part) scales[part] = scale_twice(header, part);
        for (int c = 0; c < columns; ++c) whole[c] = _mm256_setzero_si256();
        // Unrolled, this would outgrow the CPU's cache of decoded instructions.
        SAMOVAR_NO_UNROLL
        for (int pair = 0; pair < 4; ++pair) {
            __m256i bytes[8];
            transpose32(rows, at + kNibbles + 32 * pair, bytes);
            SAMOVAR_UNROLL
            for (int high = 0; high < 2; ++high) {
                const int part = 2 * pair + high;
                __m256i weights[8];
                SAMOVAR_UNROLL
                for (int i = 0; i < 8; ++i) {
                    weights[i] = unpack(bytes[i], fifth[i], high);
                    if (kFifthBit && high) fifth[i] = shifted_left(fifth[i], -2);
                }
                const __m256i scale = scales[part];
                for_columns(columns, [&]<int kCount>(int first) SAMOVAR_INLINE_LAMBDA {
                    SAMOVAR_UNROLL
                    for (int i = 0; i < 8; i += kRun) {
                        __m256i sums[kCount];
                        dot<kCount>(weights + i, kRun, inputs + first, 32 * part + 4 * i, sums);
                        SAMOVAR_UNROLL
                        for (int c = 0; c < kCount; ++c) {
                            whole[first + c] = _mm256_add_epi32(whole[first + c],
                                                                _mm256_madd_epi16(scale, sums[c]));
                        }
                    }
                });
            }
        }
        finish(header, inputs, columns, whole, results);
    }

    // Transposing is still the cheaper way here. Taking 16 bytes at a time keeps all in registers.
    SAMOVAR_INLINE void add_one(Rows rows, size_t at, const Input& input, __m256*, __m256& result) {
        __m256i header[4], fifth[8], whole = _mm256_setzero_si256();
        transpose(rows, at, header);
        if (kFifthBit) transpose32(rows, at + 16, fifth);
        SAMOVAR_UNROLL
        for (int pair = 0; pair < 4; ++pair) {
            prefetch<kBytes>(rows + 2 * pair, 2, at);
            __m256i bytes[4], sums[2];
            SAMOVAR_UNROLL
            for (int i = 0; i < 8; ++i) {
                if (i % 4 == 0) transpose(rows, at + kNibbles + 32 * pair + 4 * i, bytes);
                SAMOVAR_UNROLL
                for (int part = 2 * pair; part < 2 * pair + 2; ++part) {
                    const __m256i products =
                        _mm256_maddubs_epi16(unpack(bytes[i % 4], fifth[i], part),
                                             broadcast4(input.values + 32 * part + 4 * i));
                    __m256i& sum = sums[part % 2];
                    sum = in_order(i % kRun == 0 ? products : _mm256_add_epi16(sum, products));
                    if (i % kRun < kRun - 1) continue;
                    whole =
                        _mm256_add_epi32(whole, _mm256_madd_epi16(scale_twice(header, part), sum));
                }
            }
        }
        finish(header, &input, 1, &whole, &result);
    }
};

// 128 bytes of nibbles, 64 of upper bit pairs, 16 signed scales, and the block's scale. In each
// half of the block, a byte of upper bits serves four values that lie 32 apart.
struct Q6K {
    using Input = Bytes256;
    static constexpr size_t kBytes = 210;

    SAMOVAR_INLINE __m256i unpack(__m256i bytes, __m256i upper, int place) {
        return _mm256_or_si256(nibbles(bytes, place / 2),
                               masked(shifted_left(upper, 4 - 2 * place), 0x30));
    }

    SAMOVAR_INLINE void add(Rows rows, size_t at, const Input* inputs, int columns, __m256i* whole,
                            __m256* results) {
        __m256i scales[4];
        transpose(rows, at + 192, scales);
        SAMOVAR_UNROLL
        for (int quarter = 0; quarter < 4; ++quarter) {
            const int half = quarter / 2, side = quarter % 2;
            __m256i upper[4];
            transpose(rows, at + 128 + 16 * quarter, upper);
            SAMOVAR_UNROLL
            for (int pair = 0; pair < 2; ++pair) {
                __m256i bytes[4], weights[2][4], scale[2];
                int runs[2];  // of 16 values
                transpose(rows, at + 64 * half + 32 * pair + 16 * side, bytes);
                SAMOVAR_UNROLL
                for (int high = 0; high < 2; ++high) {
                    const int place = pair + 2 * high;
                    const int run = runs[high] = 8 * half + 2 * place + side;
                    SAMOVAR_UNROLL
                    for (int i = 0; i < 4; ++i)
                        weights[high][i] = unpack(bytes[i], upper[i], place);
                    scale[high] =
                        _mm256_srai_epi16(pick(scales[run / 4], kNone, run % 4, kNone, run % 4), 8);
                }
                for (int c = 0; c < columns; ++c) {
                    __m256i sum = quarter + pair == 0 ? _mm256_setzero_si256() : whole[c];
                    SAMOVAR_UNROLL
                    for (int high = 0; high < 2; ++high) {
                        __m256i biased;
                        dot<1>(weights[high], 4, inputs + c, 16 * runs[high], &biased);
                        const __m256i exact =
                            _mm256_add_epi16(biased, broadcast4(inputs[c].unbias32[runs[high]]));
                        sum = _mm256_add_epi32(sum, _mm256_madd_epi16(scale[high], exact));
                    }
                    whole[c] = sum;
                }
            }
        }
        __m256i tail[4];
        transpose(rows, at + kBytes - 16, tail);
        const __m256 scale = lane_halves(tail[3], true);
        for (int c = 0; c < columns; ++c) {
            results[c] = _mm256_fmadd_ps(_mm256_mul_ps(scale, _mm256_set1_ps(inputs[c].scale)),
                                         _mm256_cvtepi32_ps(whole[c]), results[c]);
        }
    }

    SAMOVAR_INLINE void add_one(Rows rows, size_t at, const Input& input, __m256* across, __m256&) {
        const __m256 input_scale = _mm256_set1_ps(input.scale);
        SAMOVAR_UNROLL
        for (int r = 0; r < kPanelRows; ++r) {
            prefetch<kBytes>(rows + r, 1, at);
            const char* block = rows[r] + at;
            // The scales of the even runs in the lower half, and of the odd ones in the upper.
            const __m256i order =
                _mm256_setr_epi8(-1, 0, -1, 2, -1, 4, -1, 6, -1, 8, -1, 10, -1, 12, -1, 14, -1, 1,
                                 -1, 3, -1, 5, -1, 7, -1, 9, -1, 11, -1, 13, -1, 15);
            const __m256i scales =
                _mm256_srai_epi16(_mm256_shuffle_epi8(broadcast16(block + 192), order), 8);
            __m256i sum =
                _mm256_slli_epi32(_mm256_madd_epi16(scales, load32(input.negated_sums)), 5);
            SAMOVAR_UNROLL
            for (int part = 0; part < 8; ++part) {
                const int half = part / 4, place = part % 4;
                const __m256i weights = unpack(load32(block + 64 * half + place % 2 * 32),
                                               load32(block + 128 + 32 * half), place);
                const __m256i scale =
                    _mm256_shuffle_epi8(scales, _mm256_set1_epi16(0x0100 + 0x0202 * part));
                const __m256i products =
                    _mm256_maddubs_epi16(weights, load32(input.values + 32 * part));
                sum = in_order(_mm256_add_epi32(sum, _mm256_madd_epi16(scale, products)));
            }
            across[r] = _mm256_fmadd_ps(_mm256_mul_ps(input_scale, half_everywhere(block + 208)),
                                        _mm256_cvtepi32_ps(sum), across[r]);
        }
    }
};

}  // namespace
}  // namespace samovar::kernels::avx2
