#include "inputs.h"

namespace samovar::kernels::avx2 {
namespace {

// Gives the scale that brings the largest magnitude to `top`, and its inverse in `factor`.
SAMOVAR_INLINE float choose_scale(const float* input, int count, float top, __m256& factor) {
    __m256 magnitudes = _mm256_setzero_ps();
    for (int i = 0; i < count; i += 16) {
        const __m256 sign = _mm256_set1_ps(-0.0f);
        const __m256 pair = _mm256_max_ps(_mm256_andnot_ps(sign, _mm256_loadu_ps(input + i)),
                                          _mm256_andnot_ps(sign, _mm256_loadu_ps(input + i + 8)));
        magnitudes = _mm256_max_ps(magnitudes, pair);
    }
    const float peak = largest(magnitudes);
    factor = _mm256_set1_ps(peak > 1e-30f ? top / peak : 0.0f);
    return peak / top;
}

// The halves come out interleaved: values 0-3, 8-11, 4-7, 12-15.
SAMOVAR_INLINE __m256i to_words(const float* input, __m256 factor) {
    return _mm256_packs_epi32(
        _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(input), factor)),
        _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(input + 8), factor)));
}

// Stores 32 bytes. Each 128-bit half of the result holds that half's two lane sums, repeated.
SAMOVAR_INLINE __m256i store_bytes(const float* input, __m256 factor, int8_t* values) {
    const __m256i mixed = _mm256_packs_epi16(to_words(input, factor), to_words(input + 16, factor));
    const __m256i bytes =
        _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(values), bytes);
    __m256i sums = _mm256_maddubs_epi16(_mm256_set1_epi8(1), bytes);
    sums = _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm256_add_epi16(sums, _mm256_shuffle_epi32(sums, _MM_SHUFFLE(2, 3, 0, 1)));
}

SAMOVAR_INLINE __m128i both_halves(__m256i sums) {
    return _mm_add_epi16(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
}

}  // namespace

void pack(const float* input, Bytes256& block) {
    __m256 factor;
    block.scale = choose_scale(input, Bytes256::kValues, 127, factor);
    for (int i = 0; i < 8; ++i) {
        const __m256i sums = store_bytes(input + 32 * i, factor, block.values + 32 * i);
        const __m256i unbias = _mm256_mullo_epi16(sums, _mm256_set1_epi16(-32));
        _mm_storeu_si32(block.unbias32[2 * i], _mm256_castsi256_si128(unbias));
        _mm_storeu_si32(block.unbias32[2 * i + 1], _mm256_extracti128_si256(unbias, 1));
        const __m256i negated = _mm256_madd_epi16(sums, _mm256_set1_epi16(-1));
        const int even = _mm256_cvtsi256_si32(negated), odd = _mm256_extract_epi32(negated, 4);
        block.negated_sums[0][i] = static_cast<int16_t>(even);
        block.negated_sums[1][i] = static_cast<int16_t>(odd);
        block.sums[i] = static_cast<int16_t>(-even - odd);
    }
}

void pack(const float* input, Bytes32& block) {
    __m256 factor;
    block.scale = choose_scale(input, Bytes32::kValues, 127, factor);
    const __m128i sums = both_halves(store_bytes(input, factor, block.values));
    _mm_storeu_si32(block.unbias8, _mm_mullo_epi16(sums, _mm_set1_epi16(-8)));
    _mm_storeu_si32(block.unbias16, _mm_mullo_epi16(sums, _mm_set1_epi16(-16)));
}

void pack(const float* input, Words32& block) {
    // The most for which 32 products with 256 times a byte fit 32 bits.
    constexpr float kTop = 2047;
    __m256 factor;
    block.scale = choose_scale(input, Words32::kValues, kTop, factor) / 256;
    for (int i = 0; i < Words32::kValues; i += 16) {
        // Pairs of even and of odd values, and then the pairs in order.
        constexpr int kSwapMiddle = _MM_SHUFFLE(3, 1, 2, 0);
        __m256i words = to_words(input + i, factor);
        words = _mm256_shufflehi_epi16(_mm256_shufflelo_epi16(words, kSwapMiddle), kSwapMiddle);
        words = _mm256_permutevar8x32_epi32(words, _mm256_setr_epi32(0, 4, 2, 6, 1, 5, 3, 7));
        _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(block.values[1] + i / 2),
                             reinterpret_cast<__m128i*>(block.values[0] + i / 2), words);
    }
}

}  // namespace samovar::kernels::avx2
