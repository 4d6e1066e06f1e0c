// What the vectors of 256 and of 512 bits share. SAMOVAR_BITS says which these are.
#pragma once

// GCC 12 takes the undefined vectors inside its own AVX-512 intrinsics for mistakes (bug 105593).
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <immintrin.h>

#include "common.h"

#if SAMOVAR_BITS == 512
#define SAMOVAR_OP(name) _mm512_##name
#define SAMOVAR_WHOLE(name) _mm512_##name##_si512
#else
#define SAMOVAR_OP(name) _mm256_##name
#define SAMOVAR_WHOLE(name) _mm256_##name##_si256
#endif

namespace samovar::kernels {
namespace {

using Floats = decltype(SAMOVAR_OP(setzero_ps)());
using Ints = decltype(SAMOVAR_WHOLE(setzero)());
constexpr int kLanes = SAMOVAR_BITS / 32;
constexpr int kRegisters = SAMOVAR_BITS / 16;
#define SAMOVAR_HAS_WORD_DOT

#if defined(_MSC_VER) && !defined(__clang__)  // the others have these built in
SAMOVAR_INLINE Floats operator+(Floats a, Floats b) { return SAMOVAR_OP(add_ps)(a, b); }
SAMOVAR_INLINE Floats operator-(Floats a, Floats b) { return SAMOVAR_OP(sub_ps)(a, b); }
SAMOVAR_INLINE Floats operator*(Floats a, Floats b) { return SAMOVAR_OP(mul_ps)(a, b); }
SAMOVAR_INLINE Floats operator/(Floats a, Floats b) { return SAMOVAR_OP(div_ps)(a, b); }
SAMOVAR_INLINE Ints operator&(Ints a, Ints b) { return SAMOVAR_WHOLE (and)(a, b); }
SAMOVAR_INLINE Ints operator|(Ints a, Ints b) { return SAMOVAR_WHOLE(or)(a, b); }
SAMOVAR_INLINE Ints operator^(Ints a, Ints b) { return SAMOVAR_WHOLE(xor)(a, b); }
#endif

SAMOVAR_INLINE __m128i load8(const void* from) {
    return _mm_loadl_epi64(static_cast<const __m128i*>(from));
}
SAMOVAR_INLINE __m128i load16(const void* from) {
    return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
SAMOVAR_INLINE __m256i load32(const void* from) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}

SAMOVAR_INLINE void prefetch_near(const char* at) { _mm_prefetch(at, _MM_HINT_T0); }
SAMOVAR_INLINE void prefetch_far(const char* at) { _mm_prefetch(at, _MM_HINT_T1); }

// Makes the compiler finish this value here. Left alone, it starts every product of a sum at once,
// runs out of registers, and halves the speed.
template <typename Vector>
SAMOVAR_INLINE Vector in_order(Vector value) {
#ifdef __GNUC__
    asm volatile("" : "+v"(value));
#endif
    return value;
}

SAMOVAR_INLINE Floats splat(float value) { return SAMOVAR_OP(set1_ps)(value); }
SAMOVAR_INLINE Floats load(const float* from) { return SAMOVAR_OP(loadu_ps)(from); }
SAMOVAR_INLINE void store(float* to, Floats values) { SAMOVAR_OP(storeu_ps)(to, values); }
SAMOVAR_INLINE Floats multiply_add(Floats a, Floats b, Floats c) {
    return SAMOVAR_OP(fmadd_ps)(a, b, c);
}
SAMOVAR_INLINE Floats larger(Floats a, Floats b) { return SAMOVAR_OP(max_ps)(a, b); }
SAMOVAR_INLINE Floats smaller(Floats a, Floats b) { return SAMOVAR_OP(min_ps)(a, b); }
SAMOVAR_INLINE Floats square_root(Floats values) { return SAMOVAR_OP(sqrt_ps)(values); }
SAMOVAR_INLINE Floats to_floats(Ints values) { return SAMOVAR_OP(cvtepi32_ps)(values); }
SAMOVAR_INLINE Ints rounded(Floats values) { return SAMOVAR_OP(cvtps_epi32)(values); }
SAMOVAR_INLINE Ints bits_of(Floats values) { return SAMOVAR_WHOLE(castps)(values); }

SAMOVAR_INLINE Ints splat32(uint32_t value) { return SAMOVAR_OP(set1_epi32)(value); }
SAMOVAR_INLINE Ints load_ints(const void* from) {
    return SAMOVAR_WHOLE(loadu)(static_cast<const Ints*>(from));
}
SAMOVAR_INLINE void store_ints(void* to, Ints values) {
    SAMOVAR_WHOLE(storeu)(static_cast<Ints*>(to), values);
}
SAMOVAR_INLINE Ints add8(Ints a, Ints b) { return SAMOVAR_OP(add_epi8)(a, b); }
SAMOVAR_INLINE Ints add16(Ints a, Ints b) { return SAMOVAR_OP(add_epi16)(a, b); }
SAMOVAR_INLINE Ints add32(Ints a, Ints b) { return SAMOVAR_OP(add_epi32)(a, b); }
SAMOVAR_INLINE Ints multiply16(Ints a, Ints b) { return SAMOVAR_OP(mullo_epi16)(a, b); }
// Each lane, to the left; or to the right, for a negative count.
SAMOVAR_INLINE Ints shifted(Ints lanes, int bits) {
    return bits == 0  ? lanes
           : bits > 0 ? SAMOVAR_OP(slli_epi32)(lanes, bits)
                      : SAMOVAR_OP(srli_epi32)(lanes, -bits);
}
// A byte of `places` chooses among the 16 around it, and gives zero if its top bit is set.
SAMOVAR_INLINE Ints shuffled(Ints bytes, Ints places) {
    return SAMOVAR_OP(shuffle_epi8)(bytes, places);
}

SAMOVAR_INLINE float half_at(const void* from) {
    return _mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(read<uint16_t>(from))));
}

SAMOVAR_INLINE PairSums pair_sums(const int8_t* values, int count) {
    __m128i sums = _mm_setzero_si128();
    for (int i = 0; i < count; i += 16) {
        const __m128i some = count == 8 ? load8(values) : load16(values + i);
        sums = _mm_add_epi16(sums, _mm_maddubs_epi16(_mm_set1_epi8(1), some));
    }
    sums = _mm_add_epi16(sums, _mm_shuffle_epi32(sums, _MM_SHUFFLE(1, 0, 3, 2)));
    sums = _mm_add_epi16(sums, _mm_shuffle_epi32(sums, _MM_SHUFFLE(2, 3, 0, 1)));
    const int both = _mm_cvtsi128_si32(sums);
    return {static_cast<int16_t>(both), both >> 16};
}

// A bit for each of 16 words that equals `value`.
SAMOVAR_INLINE unsigned words_equal(const uint16_t* words, uint16_t value) {
    const __m128i wanted = _mm_set1_epi16(static_cast<short>(value));
    return _mm_movemask_epi8(_mm_packs_epi16(_mm_cmpeq_epi16(load16(words), wanted),
                                             _mm_cmpeq_epi16(load16(words + 8), wanted)));
}

// Within each 128 bits, as a matrix of four by four lanes.
SAMOVAR_INLINE void transpose_fours(const Ints* in, Ints* out) {
    const Ints low01 = SAMOVAR_OP(unpacklo_epi32)(in[0], in[1]);
    const Ints low23 = SAMOVAR_OP(unpacklo_epi32)(in[2], in[3]);
    const Ints high01 = SAMOVAR_OP(unpackhi_epi32)(in[0], in[1]);
    const Ints high23 = SAMOVAR_OP(unpackhi_epi32)(in[2], in[3]);
    out[0] = SAMOVAR_OP(unpacklo_epi64)(low01, low23);
    out[1] = SAMOVAR_OP(unpackhi_epi64)(low01, low23);
    out[2] = SAMOVAR_OP(unpacklo_epi64)(high01, high23);
    out[3] = SAMOVAR_OP(unpackhi_epi64)(high01, high23);
}

// Within each 128 bits, lane r gets the sum of vector r.
SAMOVAR_INLINE Floats totals_of_fours(const Floats* v) {
    const Floats a = SAMOVAR_OP(unpacklo_ps)(v[0], v[1]) + SAMOVAR_OP(unpackhi_ps)(v[0], v[1]);
    const Floats b = SAMOVAR_OP(unpacklo_ps)(v[2], v[3]) + SAMOVAR_OP(unpackhi_ps)(v[2], v[3]);
    return SAMOVAR_OP(shuffle_ps)(a, b, _MM_SHUFFLE(1, 0, 1, 0)) +
           SAMOVAR_OP(shuffle_ps)(a, b, _MM_SHUFFLE(3, 2, 3, 2));
}

}  // namespace
}  // namespace samovar::kernels
