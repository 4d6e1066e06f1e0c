// What an instruction set provides. Everything here is plain data: code that is compiled for one
// instruction set must share no inline function with code that runs on any CPU.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ggml.h"

namespace samovar::kernels {

constexpr int kChunk =
    256;  // a row is multiplied this many weights at a time; the last may be fewer
constexpr int kMostColumns = 256;
constexpr int kMostLanes = 16;
constexpr int kMostTaps = 8;
constexpr int kTileKeys = 64;
constexpr int kPadFloats = 32;  // attention's rows are padded to a multiple of this

// Some panels of one matrix, times some columns.
struct ProductTask {
    const char* weights;  // row 0
    size_t row_bytes;
    int64_t rows;    // at least kMostLanes
    int64_t length;  // of a row: a multiple of 32, or for F16 and BF16 of 16
    int64_t first_panel, end_panel;
    bool many_streams;       // the same for all tasks of a matrix; it does not change the result
    bool follows, followed;  // whether this thread has the panels just before, and just after
    const void* packed;      // [chunks][columns]
    int columns;
    float* const* outputs;        // [columns][rows]
    const float* const* addends;  // the same, or null; they may be the outputs themselves
};

struct ProductKernel {
    size_t packed_chunk_bytes;
    int panel_rows;
    void (*pack)(const float* values, int count, void* packed_chunk);
    void (*multiply)(const ProductTask& task);
};

// By the number of columns.
struct ProductKernels {
    ProductKernel few, some, many;
    int most_of_few, fewest_of_many;
};

// Some rows of a matrix, from the file's layout.
struct RearrangingTask {
    const char* from;  // row 0
    size_t row_bytes;
    int64_t rows, length;
    int64_t first_row, end_row;  // multiples of kMostLanes, but for the matrix's end
    char* to;                    // the whole copy, aligned to 64 bytes
    // [rows], or null: how far a rough product is off, on average, for an input of length 1.
    float* deviations;
};

// For a copy of a matrix in a layout of our own, which is quicker to read.
struct RearrangedKernels {
    size_t (*bytes)(int64_t rows, int64_t length);
    void (*rearrange)(const RearrangingTask& task);
    void (*read_row)(const char* copy, int64_t rows, int64_t length, int64_t row, float* output);
    ProductKernels products;
    ProductKernel rough;  // for one column, from the upper bits alone; empty for most types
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
    float* scratch;  // (rows + 2 * (the wider row + kPadFloats)) * kTileKeys, aligned to 64 bytes
};

struct Activation {
    enum Kind { kSigmoid, kTanh, kSilu, kGelu, kClampedSilu } kind;
    float alpha = 1;  // what the SiLUs multiply by before their sigmoid
    float limit = 0;
};

struct Norm {
    bool centred;  // a layer norm, and not an RMS norm
    float epsilon, factor;
    const float *weights, *biases;  // each may be null
};

struct Convolution {
    const float* input;    // [channels][taps - 1 + tokens]
    const float* weights;  // [channels][taps]
    int taps;
    int64_t channels, tokens;
    float* output;  // [tokens][output_stride]
    size_t output_stride;
};

// One token of the gated delta rule, for some rows of one head's state.
struct DeltaStep {
    int rows, width;
    const float *query, *key, *decay;         // [width]
    const float* value;                       // [rows]
    size_t next_query, next_key, next_value;  // bytes to the next token's
    float rate, scale;
    const float* before;  // [rows][width]
    float* after;         // may be the same
    float* output;        // [rows]
};

// The kernels that need no dot product of integers. Widths are multiples of kMostLanes, or in
// attention of 4.
struct FloatKernels {
    // Adds one row of a mask, or null, to a tile's `visible` and `plain`.
    void (*scan_mask)(const ggml_fp16_t* mask, int keys, uint64_t& visible, bool& plain);
    void (*attend)(const AttentionTile& tile);
    // Of the values, each less their maximum and then times `factor`.
    Softmax (*softmax_of)(const float* values, int count, float factor);
    void (*normalize)(const Norm& how, const float* input, int64_t count, float* output);
    // `gate` may be null.
    void (*activate)(const Activation& how, const float* input, const float* gate, int64_t count,
                     float* output);
    void (*transpose)(const float* input, size_t input_stride, int64_t rows, int64_t width,
                      float* output, size_t output_stride);
    void (*convolve)(const Convolution& task);
    void (*delta_step)(const DeltaStep& task);
};

struct Isa {
    const char* name;
    // Null for a type that is not covered.
    const ProductKernels* (*products)(ggml_type weights);
    const FloatKernels* floats;
    // The same. It is null itself where rearranging has not been shown to pay.
    const RearrangedKernels* (*rearranged)(ggml_type weights, bool gives_logits) = nullptr;
};

// Each exists only in a build for its kind of CPU.
extern const Isa kAvx2, kAvxVnni, kAvx512, kNeon;
extern const FloatKernels kAvx2Floats;

}  // namespace samovar::kernels
