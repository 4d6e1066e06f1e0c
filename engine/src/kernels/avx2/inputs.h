// A product's input column, quantized a block at a time for the weights that it will meet.
//
// Products of bytes are summed in pairs of 16-bit lanes: one for bytes 0 and 1 of every four, one
// for bytes 2 and 3. Weights that are stored with a bias may overflow a lane, but the sum without
// the bias does not, so starting from an `unbias` makes the wrapped result exact.
#pragma once

#include "simd.h"

namespace samovar::kernels::avx2 {

// For the K formats.
struct alignas(32) Bytes256 {
    static constexpr int kValues = 256;
    int8_t values[kValues];
    int16_t negated_sums[2][8];  // of the even runs of 16 values, and of the odd ones
    int16_t unbias32[16][2];     // for each 16 values
    int16_t sums[8];             // of each 32 values
    float scale;
};

// For Q4_0 and Q5_0.
struct Bytes32 {
    static constexpr int kValues = 32;
    int8_t values[kValues];
    int16_t unbias8[2], unbias16[2];
    float scale;
};

// For Q8_0, whose products do not fit 16 bits anyway.
struct Words32 {
    static constexpr int kValues = 32;
    int16_t values[2][kValues / 2];  // the even ones, and the odd ones
    float scale;                     // with the weights' factor of 256 taken out
};

void pack(const float* input, Bytes256& block);
void pack(const float* input, Bytes32& block);
void pack(const float* input, Words32& block);

}  // namespace samovar::kernels::avx2
