// AVX2 with FMA and F16C, and with AVX-VNNI too if SAMOVAR_VNNI is defined.
#pragma once

#define SAMOVAR_BITS 256
#include "x86.h"

namespace samovar::kernels {
namespace {

#ifdef SAMOVAR_VNNI
constexpr bool kHasByteDot = true;
constexpr int kWideBias = 128;

SAMOVAR_INLINE Ints dot_bytes(Ints sums, Ints weights, Ints inputs) {
    return _mm256_dpbusd_avx_epi32(sums, weights, inputs);
}
SAMOVAR_INLINE Ints dot_words(Ints sums, Ints weights, Ints inputs) {
    return _mm256_dpwssd_avx_epi32(sums, weights, inputs);
}
#else
#define SAMOVAR_SUMS_IN_PAIRS
constexpr bool kHasByteDot = false;
constexpr int kWideBias = 0;

SAMOVAR_INLINE void add_in_place(Ints& sums, Ints more) {
#ifdef __GNUC__  // with the intrinsic, GCC 12 copies every sum in every turn of a loop
    asm volatile("vpaddd %1, %0, %0" : "+x"(sums) : "x"(more));
#else
    sums = add32(sums, more);
#endif
}
// Neighbouring products, added in 16 bits.
SAMOVAR_INLINE Ints pair_products(Ints unsigned_bytes, Ints signed_bytes) {
    return _mm256_maddubs_epi16(unsigned_bytes, signed_bytes);
}
SAMOVAR_INLINE Ints byte_magnitudes(Ints bytes) { return _mm256_abs_epi8(bytes); }
SAMOVAR_INLINE Ints negative_bytes(Ints bytes) { return _mm256_cmpgt_epi8(splat32(0), bytes); }
SAMOVAR_INLINE Ints word_products(Ints a, Ints b) { return _mm256_madd_epi16(a, b); }
SAMOVAR_INLINE Ints join_pairs(Ints pairs) { return word_products(pairs, splat32(0x10001)); }
// Of each word, with its sign.
SAMOVAR_INLINE Ints high_bytes(Ints words) { return _mm256_srai_epi16(words, 8); }
SAMOVAR_INLINE Floats neighbours_added(Floats v) { return v + _mm256_permute_ps(v, 0xB1); }
SAMOVAR_INLINE Floats halves_added(Floats v) { return v + _mm256_permute2f128_ps(v, v, 1); }
// Words with 15 bits of fraction, rounded.
SAMOVAR_INLINE Ints multiply_fractions(Ints a, Ints b) { return _mm256_mulhrs_epi16(a, b); }
#endif

SAMOVAR_INLINE Floats from_bits(Ints bits) { return _mm256_castsi256_ps(bits); }
// Given an integer, GCC 12 often loads it early, and then has to move and spread it.
#define SAMOVAR_HAS_SPLAT_AT
SAMOVAR_INLINE Ints splat_at(const void* from) {
    return bits_of(_mm256_broadcast_ss(static_cast<const float*>(from)));
}
SAMOVAR_INLINE Ints splat128(const void* from) { return _mm256_broadcastsi128_si256(load16(from)); }
SAMOVAR_INLINE Floats load_halves(const void* from) { return _mm256_cvtph_ps(load16(from)); }
SAMOVAR_INLINE Ints widen_words(const void* from) { return _mm256_cvtepu16_epi32(load16(from)); }
SAMOVAR_INLINE Ints widen_bytes(const void* from) { return _mm256_cvtepi8_epi32(load8(from)); }
SAMOVAR_INLINE Floats low_halves(Ints lanes) {
    lanes = lanes & splat32(0xFFFF);
    return _mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1)));
}

SAMOVAR_INLINE void store_bytes(int8_t* to, const Ints* values) {
    const Ints mixed = _mm256_packs_epi16(_mm256_packs_epi32(values[0], values[1]),
                                          _mm256_packs_epi32(values[2], values[3]));
    store_ints(to, _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}
SAMOVAR_INLINE void store_words(int16_t* to, const Ints* values) {
    for (int i = 0; i < 4; i += 2) {
        const Ints mixed = _mm256_packs_epi32(values[i], values[i + 1]);
        store_ints(to + 8 * i, _mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0)));
    }
}

SAMOVAR_INLINE Floats if_less(Floats a, Floats b, Floats yes, Floats no) {
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}
SAMOVAR_INLINE bool any_less(Floats a, Floats b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ));
}
SAMOVAR_INLINE Ints add_where(Ints bytes, Ints flags, Ints bits, Ints more) {
    return add8(bytes, _mm256_cmpeq_epi8(flags & bits, bits) & more);
}
SAMOVAR_INLINE Ints negate_where(Ints bytes, Ints flags, Ints bits) {
    return _mm256_sign_epi8(bytes, _mm256_cmpeq_epi8(flags & bits, bits) | splat32(0x01010101));
}

// A lane gets the entry that `at(lane)` points to; of eight bytes, each half goes to one vector.
// Loads and blends are quick on every CPU, which the instruction for this is not.
template <typename At>
SAMOVAR_INLINE void gather(At at, Ints* out) {
    if constexpr (sizeof *at(0) == 4) {
        const auto two = [&](int lane) SAMOVAR_INLINE_LAMBDA {
            return _mm256_blend_epi32(splat_at(at(lane)), splat_at(at(lane + 1)), 0xAA);
        };
        const auto four = [&](int lane) SAMOVAR_INLINE_LAMBDA {
            return _mm256_blend_epi32(two(lane), two(lane + 2), 0xCC);
        };
        out[0] = _mm256_blend_epi32(four(0), four(4), 0xF0);
    } else {
        const auto one = [&](int lane) SAMOVAR_INLINE_LAMBDA {
            return _mm256_castpd_ps(_mm256_broadcast_sd(reinterpret_cast<const double*>(at(lane))));
        };
        const auto four = [&](int lane) SAMOVAR_INLINE_LAMBDA {
            return _mm256_blend_ps(_mm256_blend_ps(one(lane), one(lane + 1), 0xCC),
                                   _mm256_blend_ps(one(lane + 4), one(lane + 5), 0xCC), 0xF0);
        };
        const Floats a = four(0), b = four(2);
        out[0] = bits_of(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)));
        out[1] = bits_of(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1)));
    }
}

// A blend has twice the throughput of an insertion.
SAMOVAR_INLINE Ints sides_from(const void* first, const void* second) {
    return _mm256_blend_epi32(_mm256_castsi128_si256(load16(first)), splat128(second), 0xF0);
}

SAMOVAR_INLINE void transpose16(Rows rows, Ints* out) {
    Ints fours[4];
    SAMOVAR_UNROLL
    for (int r = 0; r < 4; ++r) fours[r] = sides_from(rows[r], rows[r + 4]);
    transpose_fours(fours, out);
}

SAMOVAR_INLINE void transpose32(Rows rows, Ints* out) {
    transpose16(rows, out);
    transpose16(rows + 16, out + 4);
}

// Each row is loaded from as far before its start as puts its first bytes in their place.
#define SAMOVAR_HAS_FIRST_LANES
template <int kRow = kLanes - 1>
SAMOVAR_INLINE Ints first_lanes(Rows rows) {
    const Ints own = load32(rows[kRow] - 4 * kRow);
    if constexpr (kRow == 0)
        return own;
    else
        return _mm256_blend_epi32(first_lanes<kRow - 1>(rows), own, 1 << kRow);
}
template <int kRow = kLanes - 1>
SAMOVAR_INLINE __m128i first_words(Rows rows) {
    const __m128i own = load16(rows[kRow] - 2 * kRow);
    if constexpr (kRow == 0)
        return own;
    else
        return _mm_blend_epi16(first_words<kRow - 1>(rows), own, 1 << kRow);
}
SAMOVAR_INLINE Floats first_halves(Rows rows) { return _mm256_cvtph_ps(first_words(rows)); }

SAMOVAR_INLINE float largest(Floats values) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

SAMOVAR_INLINE float total(Floats values) {
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

SAMOVAR_INLINE Floats totals(const Floats* v) {
    const Floats low = totals_of_fours(v), high = totals_of_fours(v + 4);
    return _mm256_blend_ps(low, high, 0xF0) + _mm256_permute2f128_ps(low, high, 0x21);
}

}  // namespace
}  // namespace samovar::kernels
