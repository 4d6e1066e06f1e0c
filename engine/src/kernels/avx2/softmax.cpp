// Attention's masks, and its running softmax.
#include <cmath>

#include "simd.h"

namespace samovar::kernels::avx2 {
namespace {

constexpr ggml_fp16_t kHidden = 0xFC00;  // minus infinity

// A part of a tile of the mask is filled up with hidden keys.
SAMOVAR_INLINE const ggml_fp16_t* whole_tile(const ggml_fp16_t* mask, int keys, ggml_fp16_t* copy) {
    if (mask && keys == kTileKeys) return mask;
    for (int i = 0; i < kTileKeys; ++i) copy[i] = i >= keys ? kHidden : mask ? mask[i] : 0;
    return copy;
}

// e to the x, for x <= 0, to 2e-7 of the result. Below -60 it gives 0, which avoids denormals.
SAMOVAR_INLINE __m256 exponential(__m256 x) {
    const __m256 power = _mm256_mul_ps(x, _mm256_set1_ps(1.44269504f));
    const __m256i whole = _mm256_cvtps_epi32(power);
    const __m256 fraction = _mm256_sub_ps(power, _mm256_cvtepi32_ps(whole));
    // Taylor's series for 2 to the fraction.
    constexpr float kTerms[] = {1.3333558e-3f, 9.6181291e-3f, 5.5504109e-2f,
                                2.4022651e-1f, 6.9314718e-1f, 1.0f};
    __m256 result = _mm256_set1_ps(1.5403530e-4f);
    SAMOVAR_UNROLL
    for (const float term : kTerms)
        result = _mm256_fmadd_ps(result, fraction, _mm256_set1_ps(term));
    const __m256i scaled =
        _mm256_add_epi32(_mm256_castps_si256(result), _mm256_slli_epi32(whole, 23));
    return _mm256_andnot_ps(_mm256_cmp_ps(x, _mm256_set1_ps(-60.0f), _CMP_LT_OQ),
                            _mm256_castsi256_ps(scaled));
}

SAMOVAR_INLINE __m256 hyperbolic_tangent(__m256 x) {
    const __m256 sign = _mm256_set1_ps(-0.0f), one = _mm256_set1_ps(1);
    const __m256 decay = exponential(_mm256_or_ps(_mm256_add_ps(x, x), sign));
    const __m256 magnitude = _mm256_div_ps(_mm256_sub_ps(one, decay), _mm256_add_ps(one, decay));
    return _mm256_or_ps(magnitude, _mm256_and_ps(x, sign));
}

void cap_and_mask(const AttentionTile& tile, int row, int keys, float* scores) {
    ggml_fp16_t copy[kTileKeys];
    const ggml_fp16_t* mask = whole_tile(tile.mask[row], tile.keys, copy);
    for (int i = 0; i < keys; i += 8) {
        __m256 score = _mm256_load_ps(scores + i);
        if (tile.soft_cap != 0) {
            score = _mm256_mul_ps(_mm256_set1_ps(tile.soft_cap), hyperbolic_tangent(score));
        }
        const __m256 bias = _mm256_cvtph_ps(load16(mask + i));
        const __m256 hidden = _mm256_cmp_ps(bias, _mm256_set1_ps(-INFINITY), _CMP_EQ_OQ);
        score = _mm256_fmadd_ps(bias, _mm256_set1_ps(tile.slopes[row]), score);
        _mm256_store_ps(scores + i, _mm256_blendv_ps(score, bias, hidden));
    }
}

// Turns a row's scores into weights, and brings what the row has so far to the same maximum.
SAMOVAR_INLINE void weigh(const AttentionTile& tile, int row, int keys, float* scores) {
    Softmax& softmax = tile.softmax[row];
    __m256 top = _mm256_load_ps(scores);
    for (int i = 8; i < keys; i += 8) top = _mm256_max_ps(top, _mm256_load_ps(scores + i));
    if (_mm256_movemask_ps(_mm256_cmp_ps(top, _mm256_set1_ps(softmax.max), _CMP_GT_OQ))) {
        const float max = largest(top);
        const __m256 decay = exponential(_mm256_set1_ps(softmax.max - max));
        float* output = tile.outputs + row * tile.output_stride;
        for (int i = 0; i < tile.output_stride; i += 8) {
            _mm256_store_ps(output + i, _mm256_mul_ps(_mm256_load_ps(output + i), decay));
        }
        softmax = {max, softmax.sum * _mm256_cvtss_f32(decay)};
    }
    const __m256 max = _mm256_set1_ps(softmax.max == -INFINITY ? 0 : softmax.max);
    __m256 sum = _mm256_setzero_ps();
    for (int i = 0; i < keys; i += 8) {
        const __m256 weight = exponential(_mm256_sub_ps(_mm256_load_ps(scores + i), max));
        _mm256_store_ps(scores + i, weight);
        sum = _mm256_add_ps(sum, weight);
    }
    softmax.sum += total(sum);
}

}  // namespace

void scan_mask(const ggml_fp16_t* mask, int keys, uint64_t& visible, bool& plain) {
    ggml_fp16_t copy[kTileKeys];
    mask = whole_tile(mask, keys, copy);
    __m128i any = _mm_setzero_si128();
    for (int i = 0; i < kTileKeys; i += 16) {
        const __m128i low = load16(mask + i), high = load16(mask + i + 8);
        const __m128i hidden = _mm_set1_epi16(static_cast<short>(kHidden));
        const int bits = _mm_movemask_epi8(
            _mm_packs_epi16(_mm_cmpeq_epi16(low, hidden), _mm_cmpeq_epi16(high, hidden)));
        visible |= static_cast<uint64_t>(bits ^ 0xFFFF) << i;
        any = _mm_or_si128(any, _mm_or_si128(low, high));
    }
    plain = plain && _mm_testz_si128(any, any);
}

void scores_to_weights(const AttentionTile& tile, int keys, float* scores) {
    for (int row = 0; row < tile.rows; ++row, scores += kTileKeys) {
        if (!tile.plain || tile.soft_cap != 0) cap_and_mask(tile, row, keys, scores);
        weigh(tile, row, keys, scores);
    }
}

}  // namespace samovar::kernels::avx2
