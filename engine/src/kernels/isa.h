// What an instruction set provides. Everything here is plain data: code that is compiled for one
// instruction set must share no inline function with code that runs on any CPU.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ggml.h"

namespace samovar::kernels {

constexpr int kPanelRows = 8;  // rows of weights that are multiplied together
constexpr int kColumnsAtOnce = 4;
constexpr int kMaxColumns = 48;  // whose packed inputs stay in the cache while all rows go by
constexpr int kTileKeys = 64;
constexpr int kPadFloats = 32;  // attention's rows are padded to a multiple of this

// Some panels of one matrix, times a few columns.
struct ProductTask {
    const char* weights;  // row 0
    size_t row_bytes;
    int64_t rows;
    // With a spread of 1, panel p has rows 8p, 8p + 1, ...; otherwise p, p + spread, ...
    int64_t spread;
    int64_t first_panel, end_panel;
    int64_t blocks;      // in a row
    const void* packed;  // [blocks][columns]
    int columns;
    float* const* outputs;  // [columns][rows]
};

struct ProductKernel {
    size_t packed_block_bytes;
    // Quantizes `blocks` blocks of one column, putting them `stride` blocks apart.
    void (*pack)(const float* input, int64_t blocks, void* packed, int stride);
    void (*multiply)(const ProductTask& task);
};

struct CacheRows {
    const char* data;  // the first key's row
    size_t stride;
    int width;
    size_t ahead, ahead_stride;  // from `data`, the rows to prefetch meanwhile
};

// One row's running softmax. `sum` and the row's output are relative to `max`.
struct Softmax {
    float max, sum;
};

// Query rows that share a head of the cache, against at most kTileKeys keys.
struct AttentionTile {
    int rows;
    float* queries;                  // [rows][k.width], already scaled
    const ggml_fp16_t* const* mask;  // [rows][keys]; a null row sees all
    const float* slopes;             // [rows]: what the mask is multiplied by
    float soft_cap;                  // 0 for none
    int keys;
    uint64_t visible;  // a bit for each key that some row sees
    bool plain;        // all rows see all keys, with nothing added
    ggml_type type;
    CacheRows k, v;
    int output_stride;  // v.width, padded
    Softmax* softmax;   // [rows], updated
    float* outputs;     // [rows][output_stride], updated
    float* scratch;     // (rows + 2 * the wider padded row) * kTileKeys, aligned to 64 bytes
};

struct Isa {
    // Null for a type that is not covered.
    const ProductKernel* (*product)(ggml_type weights);
    // Adds one row of a mask, or null, to a tile's `visible` and `plain`.
    void (*scan_mask)(const ggml_fp16_t* mask, int keys, uint64_t& visible, bool& plain);
    void (*attend)(const AttentionTile& tile);
};

extern const Isa kAvx2;

}  // namespace samovar::kernels
