// Small pieces that the AVX2 kernels share. All have internal linkage: see isa.h.
#pragma once

#include <immintrin.h>

#include <cstring>

#include "../isa.h"

#ifdef _MSC_VER
#define SAMOVAR_INLINE static __forceinline
#define SAMOVAR_INLINE_LAMBDA [[msvc::forceinline]]
#define SAMOVAR_UNROLL
#define SAMOVAR_NO_UNROLL
#else
#define SAMOVAR_INLINE static inline __attribute__((always_inline))
#define SAMOVAR_INLINE_LAMBDA __attribute__((always_inline))
#define SAMOVAR_UNROLL _Pragma("GCC unroll 16")
#define SAMOVAR_NO_UNROLL _Pragma("GCC unroll 1")
#endif

namespace samovar::kernels::avx2 {

const ProductKernel* product(ggml_type weights);
void scan_mask(const ggml_fp16_t* mask, int keys, uint64_t& visible, bool& plain);
void scores_to_weights(const AttentionTile& tile, int keys, float* scores);
void attend(const AttentionTile& tile);

SAMOVAR_INLINE __m128i load16(const void* from) {
    return _mm_loadu_si128(static_cast<const __m128i*>(from));
}

SAMOVAR_INLINE __m128i load8(const void* from) {
    return _mm_loadl_epi64(static_cast<const __m128i*>(from));
}

// The address may lie past the end of the data.
template <auto kLevel = _MM_HINT_T0>
SAMOVAR_INLINE void prefetch_at(const char* base, size_t offset) {
    _mm_prefetch(reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(base) + offset), kLevel);
}

// Four bytes, in every lane. The float instruction needs no vector unit.
SAMOVAR_INLINE __m256i broadcast4(const void* from) {
    float bits;
    memcpy(&bits, from, sizeof bits);
    return _mm256_castps_si256(_mm256_set1_ps(bits));
}

SAMOVAR_INLINE __m256i broadcast16(const void* from) {
    return _mm256_broadcastsi128_si256(load16(from));
}

SAMOVAR_INLINE __m256 half_everywhere(const void* from) {
    return _mm256_cvtph_ps(_mm_broadcastw_epi16(_mm_loadu_si16(from)));
}

// Makes the compiler finish this value here. Left alone, it starts every product of a sum at once,
// runs out of registers, and halves the speed.
template <typename Vector>
SAMOVAR_INLINE Vector in_order(Vector value) {
#ifndef _MSC_VER
    asm volatile("" : "+x"(value));
#endif
    return value;
}

// Reads 16 bytes at `offset` from each of 8 rows. Lane r of out[i] gets row r's i-th four bytes.
SAMOVAR_INLINE void transpose(const char* const* rows, size_t offset, __m256i* out) {
    __m256i pairs[4];
    SAMOVAR_UNROLL
    for (int r = 0; r < 4; ++r) {
        // A blend has twice the throughput of an insertion.
        pairs[r] = _mm256_blend_epi32(_mm256_castsi128_si256(load16(rows[r] + offset)),
                                      broadcast16(rows[r + 4] + offset), 0xF0);
    }
    const __m256i low01 = _mm256_unpacklo_epi32(pairs[0], pairs[1]);
    const __m256i low23 = _mm256_unpacklo_epi32(pairs[2], pairs[3]);
    const __m256i high01 = _mm256_unpackhi_epi32(pairs[0], pairs[1]);
    const __m256i high23 = _mm256_unpackhi_epi32(pairs[2], pairs[3]);
    out[0] = _mm256_unpacklo_epi64(low01, low23);
    out[1] = _mm256_unpackhi_epi64(low01, low23);
    out[2] = _mm256_unpacklo_epi64(high01, high23);
    out[3] = _mm256_unpackhi_epi64(high01, high23);
}

SAMOVAR_INLINE float largest(__m256 values) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

// Lane r gets the sum of vector r.
SAMOVAR_INLINE __m256 totals(const __m256* v) {
    // A blend and a shuffle cost less than the two shuffles of a horizontal add.
    __m256 pairs[4], fours[2];
    SAMOVAR_UNROLL
    for (int i = 0; i < 4; ++i) {
        const __m256 a = v[i / 2 * 4 + i % 2], b = v[i / 2 * 4 + i % 2 + 2];
        pairs[i] = _mm256_add_ps(_mm256_blend_ps(a, b, 0xCC),
                                 _mm256_shuffle_ps(a, b, _MM_SHUFFLE(1, 0, 3, 2)));
    }
    SAMOVAR_UNROLL
    for (int i = 0; i < 2; ++i) {
        const __m256 a = pairs[2 * i], b = pairs[2 * i + 1];
        const __m256 crossed =
            _mm256_permute_ps(_mm256_blend_ps(b, a, 0xAA), _MM_SHUFFLE(2, 3, 0, 1));
        fours[i] = _mm256_add_ps(_mm256_blend_ps(a, b, 0xAA), crossed);
    }
    const __m256 low = fours[0], high = fours[1];
    return _mm256_add_ps(_mm256_blend_ps(low, high, 0xF0), _mm256_permute2f128_ps(low, high, 0x21));
}

SAMOVAR_INLINE float total(__m256 values) {
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}

}  // namespace samovar::kernels::avx2
