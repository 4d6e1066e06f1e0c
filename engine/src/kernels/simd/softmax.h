// Softmaxes, and attention's masks.
#pragma once

#include "lanes.h"

namespace samovar::kernels {
namespace {

constexpr ggml_fp16_t kHidden = 0xFC00;  // minus infinity

// A part of a tile of the mask is filled up with hidden keys.
SAMOVAR_INLINE const ggml_fp16_t* whole_tile(const ggml_fp16_t* mask, int keys, ggml_fp16_t* copy) {
    static constexpr ggml_fp16_t kOpen[kTileKeys] = {};
    if (keys == kTileKeys) return mask ? mask : kOpen;
    for (int i = 0; i < kTileKeys; ++i) copy[i] = i >= keys ? kHidden : mask ? mask[i] : 0;
    return copy;
}

void cap_and_mask(const AttentionTile& tile, int row, int keys, float* scores) {
    ggml_fp16_t copy[kTileKeys];
    const ggml_fp16_t* mask = whole_tile(tile.mask[row], tile.keys, copy);
    for (int i = 0; i < keys; i += kLanes) {
        Floats score = load(scores + i);
        if (tile.soft_cap != 0) score = splat(tile.soft_cap) * hyperbolic_tangent(score);
        const Floats bias = load_halves(mask + i);
        score = multiply_add(bias, splat(tile.slopes[row]), score);
        store(scores + i, if_less(bias, splat(-1e30f), bias, score));
    }
}

// Turns a row's scores into weights, and brings what the row has so far to the same maximum.
SAMOVAR_INLINE void weigh(const AttentionTile& tile, int row, int keys, float* scores) {
    Softmax& softmax = tile.softmax[row];
    Floats top = load(scores);
    for (int i = kLanes; i < keys; i += kLanes) top = larger(top, load(scores + i));
    if (any_less(splat(softmax.max), top)) {
        const float max = largest(top);
        const Floats decay = exponential(splat(softmax.max - max));
        float* output = tile.outputs + row * tile.output_stride;
        for (int i = 0; i < tile.output_stride; i += kLanes)
            store(output + i, load(output + i) * decay);
        softmax = {max, softmax.sum * read<float>(&decay)};
    }
    const Floats max = splat(softmax.max == -INFINITY ? 0 : softmax.max);
    Floats sum = zeros();
    for (int i = 0; i < keys; i += kLanes) {
        const Floats weight = exponential(load(scores + i) - max);
        store(scores + i, weight);
        sum = sum + weight;
    }
    softmax.sum += total(sum);
}

Softmax softmax_of(const float* values, int count, float factor) {
    Floats top = load(values), sum = zeros();
    for (int i = kLanes; i < count; i += kLanes) top = larger(top, load(values + i));
    const float max = largest(top);
    for (int i = 0; max != -INFINITY && i < count; i += kLanes)
        sum = sum + exponential((load(values + i) - splat(max)) * splat(factor));
    return {max, total(sum)};
}

void scan_mask(const ggml_fp16_t* mask, int keys, uint64_t& visible, bool& plain) {
    ggml_fp16_t copy[kTileKeys];
    mask = whole_tile(mask, keys, copy);
    for (int i = 0; i < kTileKeys; i += 16) {
        visible |= static_cast<uint64_t>(words_equal(mask + i, kHidden) ^ 0xFFFF) << i;
        plain = plain && words_equal(mask + i, 0) == 0xFFFF;
    }
}

void scores_to_weights(const AttentionTile& tile, int keys, float* scores) {
    for (int row = 0; row < tile.rows; ++row, scores += kTileKeys) {
        if (!tile.plain || tile.soft_cap != 0) cap_and_mask(tile, row, keys, scores);
        weigh(tile, row, keys, scores);
    }
}

}  // namespace
}  // namespace samovar::kernels
