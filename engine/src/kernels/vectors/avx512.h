// AVX-512 F, BW and VNNI.
#pragma once

#define SAMOVAR_BITS 512
#include "x86.h"

namespace samovar::kernels {
namespace {

constexpr bool kHasByteDot = true;
constexpr int kWideBias = 128;

SAMOVAR_INLINE Ints dot_bytes(Ints sums, Ints weights, Ints inputs) {
    return _mm512_dpbusd_epi32(sums, weights, inputs);
}
SAMOVAR_INLINE Ints dot_words(Ints sums, Ints weights, Ints inputs) {
    return _mm512_dpwssd_epi32(sums, weights, inputs);
}

SAMOVAR_INLINE Floats from_bits(Ints bits) { return _mm512_castsi512_ps(bits); }
SAMOVAR_INLINE Ints splat128(const void* from) { return _mm512_broadcast_i32x4(load16(from)); }
SAMOVAR_INLINE Floats load_halves(const void* from) { return _mm512_cvtph_ps(load32(from)); }
SAMOVAR_INLINE Ints widen_words(const void* from) { return _mm512_cvtepu16_epi32(load32(from)); }
SAMOVAR_INLINE Ints widen_bytes(const void* from) { return _mm512_cvtepi8_epi32(load16(from)); }
SAMOVAR_INLINE Floats low_halves(Ints lanes) {
    return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(lanes));
}

SAMOVAR_INLINE void store_bytes(int8_t* to, const Ints* values) {
    for (int i = 0; i < 2; ++i)
        _mm_storeu_si128(reinterpret_cast<__m128i*>(to) + i, _mm512_cvtepi32_epi8(values[i]));
}
SAMOVAR_INLINE void store_words(int16_t* to, const Ints* values) {
    for (int i = 0; i < 2; ++i)
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(to) + i, _mm512_cvtepi32_epi16(values[i]));
}

SAMOVAR_INLINE Floats if_less(Floats a, Floats b, Floats yes, Floats no) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), no, yes);
}
SAMOVAR_INLINE bool any_less(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
SAMOVAR_INLINE Ints add_where(Ints bytes, Ints flags, Ints bits, Ints more) {
    return _mm512_mask_add_epi8(bytes, _mm512_test_epi8_mask(flags, bits), bytes, more);
}
SAMOVAR_INLINE Ints negate_where(Ints bytes, Ints flags, Ints bits) {
    return _mm512_mask_sub_epi8(bytes, _mm512_test_epi8_mask(flags, bits), splat32(0), bytes);
}

#define SAMOVAR_HAS_WORD_LOOKUP
// Permutes are several times quicker than a gather, even over 1,024 entries.
template <int kEntries>
SAMOVAR_INLINE Ints look_up_words(const uint16_t* table, Ints indices) {
    if constexpr (kEntries == 64) {
        return _mm512_permutex2var_epi16(load_ints(table), indices, load_ints(table + 32));
    } else {
        constexpr int kHalf = kEntries / 2;
        return _mm512_mask_blend_epi16(_mm512_test_epi16_mask(indices, _mm512_set1_epi16(kHalf)),
                                       look_up_words<kHalf>(table, indices),
                                       look_up_words<kHalf>(table + kHalf, indices));
    }
}

SAMOVAR_INLINE void transpose16(Rows rows, Ints* out) {
    Ints fours[4];
    SAMOVAR_UNROLL
    for (int r = 0; r < 4; ++r) {
        fours[r] = _mm512_castsi128_si512(load16(rows[r]));
        fours[r] = _mm512_inserti32x4(fours[r], load16(rows[r + 4]), 1);
        fours[r] = _mm512_inserti32x4(fours[r], load16(rows[r + 8]), 2);
        fours[r] = _mm512_inserti32x4(fours[r], load16(rows[r + 12]), 3);
    }
    transpose_fours(fours, out);
}

SAMOVAR_INLINE Ints load_two(const char* low, const char* high) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(load32(low)), load32(high), 1);
}

SAMOVAR_INLINE void transpose32(Rows rows, Ints* out) {
    Ints first[4], second[4];
    SAMOVAR_UNROLL
    for (int r = 0; r < 4; ++r) {
        const Ints a = load_two(rows[r], rows[r + 4]), b = load_two(rows[r + 8], rows[r + 12]);
        first[r] = _mm512_shuffle_i32x4(a, b, _MM_SHUFFLE(2, 0, 2, 0));
        second[r] = _mm512_shuffle_i32x4(a, b, _MM_SHUFFLE(3, 1, 3, 1));
    }
    transpose_fours(first, out);
    transpose_fours(second, out + 4);
}

SAMOVAR_INLINE float largest(Floats values) { return _mm512_reduce_max_ps(values); }
SAMOVAR_INLINE float total(Floats values) { return _mm512_reduce_add_ps(values); }

SAMOVAR_INLINE Floats totals(const Floats* v) {
    const auto fold = [](Floats a, Floats b) {
        return _mm512_shuffle_f32x4(a, b, _MM_SHUFFLE(2, 0, 2, 0)) +
               _mm512_shuffle_f32x4(a, b, _MM_SHUFFLE(3, 1, 3, 1));
    };
    return fold(fold(totals_of_fours(v), totals_of_fours(v + 4)),
                fold(totals_of_fours(v + 8), totals_of_fours(v + 12)));
}

}  // namespace
}  // namespace samovar::kernels
