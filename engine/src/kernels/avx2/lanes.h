// What the formats of weights have in common.
//
// Each format multiplies one block of 8 rows, read where the file has them, in two ways:
//
// - `add` takes any number of columns. It transposes the rows in registers, so that a lane is a
//   row. Each 32 values are unpacked once, and stay in registers while the columns go by.
// - `add_one`, where a format has it, is quicker for a single column. It may spare the transposing
//   by keeping a vector of partial sums for each row, in `across`. It does its own prefetching.
#pragma once

#include "inputs.h"

namespace samovar::kernels::avx2 {

using Rows = const char* const*;

SAMOVAR_INLINE __m256i masked(__m256i bytes, int mask) {
    return _mm256_and_si256(bytes, _mm256_set1_epi8(static_cast<char>(mask)));
}

SAMOVAR_INLINE __m256i shifted_left(__m256i bytes, int bits) {
    return bits == 0  ? bytes
           : bits > 0 ? _mm256_slli_epi16(bytes, bits)
                      : _mm256_srli_epi16(bytes, -bits);
}

SAMOVAR_INLINE __m256i nibbles(__m256i bytes, bool high) {
    return masked(shifted_left(bytes, high ? -4 : 0), 0x0F);
}

SAMOVAR_INLINE void transpose32(Rows rows, size_t offset, __m256i* out) {
    transpose(rows, offset, out);
    transpose(rows, offset + 16, out + 4);
}

// A half-precision number from each row. It reads the 14 bytes after each too.
SAMOVAR_INLINE __m256 gather_halves(Rows rows, size_t offset) {
    __m128i pairs[4];
    SAMOVAR_UNROLL
    for (int r = 0; r < 4; ++r) {
        pairs[r] =
            _mm_unpacklo_epi16(load16(rows[2 * r] + offset), load16(rows[2 * r + 1] + offset));
    }
    return _mm256_cvtph_ps(_mm_unpacklo_epi64(_mm_unpacklo_epi32(pairs[0], pairs[1]),
                                              _mm_unpacklo_epi32(pairs[2], pairs[3])));
}

// The lower or the upper half of each lane, as a half-precision number.
SAMOVAR_INLINE __m256 lane_halves(__m256i lanes, bool upper) {
    lanes =
        upper ? _mm256_srli_epi32(lanes, 16) : _mm256_and_si256(lanes, _mm256_set1_epi32(0xFFFF));
    return _mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1)));
}

// Rearranges the bytes within each lane. kNone gives a zero.
static constexpr uint32_t kNone = 0x80;
SAMOVAR_INLINE __m256i pick(__m256i lanes, uint32_t b0, uint32_t b1, uint32_t b2, uint32_t b3) {
    const int at = static_cast<int>(b0 | b1 << 8 | b2 << 16 | b3 << 24), next = 0x04040404;
    return _mm256_shuffle_epi8(
        lanes, _mm256_setr_epi32(at, at + next, at + 2 * next, at + 3 * next, at, at + next,
                                 at + 2 * next, at + 3 * next));
}

SAMOVAR_INLINE __m256i load32(const void* from) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

// How far ahead a stream is asked for. Any further, and the CPU's own prefetching does worse.
static constexpr size_t kAhead = 256;

template <size_t kBlockBytes>
SAMOVAR_INLINE void prefetch(Rows rows, int count, size_t at, size_t ahead = kAhead) {
    if (at % 64 >= kBlockBytes) return;
    SAMOVAR_UNROLL
    for (int r = 0; r < count; ++r) {
        SAMOVAR_UNROLL
        for (size_t line = 0; line < kBlockBytes; line += 64)
            prefetch_at(rows[r], at + ahead + line);
    }
}

// For each of kCount columns, the sums of `vectors` vectors of products, in 16-bit lanes.
template <int kCount, typename Input>
SAMOVAR_INLINE void dot(const __m256i* weights, int vectors, const Input* inputs, int first,
                        __m256i* sums) {
    SAMOVAR_UNROLL
    for (int i = 0; i < vectors; ++i) {
        SAMOVAR_UNROLL
        for (int c = 0; c < kCount; ++c) {
            const __m256i products =
                _mm256_maddubs_epi16(weights[i], broadcast4(inputs[c].values + first + 4 * i));
            sums[c] = in_order(i == 0 ? products : _mm256_add_epi16(sums[c], products));
        }
    }
}

// Calls step<kCount>(first) over all columns. Several at once keep more of the CPU busy.
template <typename Step>
SAMOVAR_INLINE void for_columns(int columns, Step step) {
    int c = 0;
    for (; c + kColumnsAtOnce <= columns; c += kColumnsAtOnce)
        step.template operator()<kColumnsAtOnce>(c);
    for (; c < columns; ++c) step.template operator()<1>(c);
}

}  // namespace samovar::kernels::avx2
