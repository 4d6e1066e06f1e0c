// The formats with blocks of 32 weights. coding.h says what `decode` does.
#pragma once

#include "../codebooks.h"
#include "coding.h"

namespace samovar::kernels {
namespace {

// The last four vectors get a block's 16 bytes of nibbles, and the others the 16 before them. One
// wide load for each row is quicker than two narrow ones.
template <size_t kBytes>
SAMOVAR_INLINE void read_block(Rows rows, Ints* lanes) {
    transpose32({rows.first + kBytes - 32, rows.stride}, lanes);
}

// Q4_0, Q4_1, Q5_0 and Q5_1: a scale, perhaps an offset, perhaps fifth bits, and nibbles.
template <bool kFifthBit, bool kOffset>
struct Linear {
    static constexpr int kHalf = kFifthBit ? 16 : 8;
    static constexpr int kBias = kOffset ? 0 : kHalf;
    static constexpr Coding kCoding{32, 32, -kBias, 2 * kHalf - 1 - kBias, kBias, kOffset};
    static constexpr size_t kBytes = 18 + 2 * kOffset + 4 * kFifthBit;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints lanes[8], codes[8];
        read_block<kBytes>(rows, lanes);
        SAMOVAR_UNROLL
        for (int i = 0; i < 8; ++i) {
            codes[i] = nibbles(lanes[4 + i % 4], i / 4);
            if (!kFifthBit) continue;
            codes[i] = add_where(codes[i], repeated_byte(lanes[3], i / 2),
                                 splat32(0x08040201u << i % 2 * 4), splat8(16));
        }
        const Ints head = lanes[3 - kFifthBit];
        const Floats offset = high_halves(head), scale = kOffset ? low_halves(head) : offset;
        sink.take(0, codes, scale, offset);
    }
};

struct Q8 {
    static constexpr Coding kCoding{32, 32, -128, 127, kWideBias};
    static constexpr size_t kBytes = 34;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints codes[8];
        transpose32(rows + 2, codes);
        SAMOVAR_UNROLL
        for (Ints& four : codes) four = four ^ splat8(kWideBias);
        sink.take(0, codes, low_halves(first_lanes(rows)), zeros());
    }
};

// 32 weights from four vectors of nibbles, which are places in a table.
SAMOVAR_INLINE void look_up_nibbles(const Ints* bytes, const int8_t* levels, int bias,
                                    Ints* codes) {
    const Ints table = add8(splat128(levels), splat8(bias));
    SAMOVAR_UNROLL
    for (int i = 0; i < 8; ++i) codes[i] = shuffled(table, nibbles(bytes[i % 4], i / 4));
}

constexpr int kIq4Bias = kHasByteDot ? kWideBias : 127;

struct IQ4NL {
    static constexpr Coding kCoding{32, 32, -127, 113, kIq4Bias};
    static constexpr size_t kBytes = 18;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints lanes[8], codes[8];
        read_block<kBytes>(rows, lanes);
        look_up_nibbles(lanes + 4, kCodebooks.iq4, kCoding.bias, codes);
        sink.take(0, codes, high_halves(lanes[3]), zeros());
    }
};

// The scale is 2 to the power of the first byte, less 127. The table's values are doubled.
struct MXFP4 {
    static constexpr Coding kCoding{32, 32, -12, 12, 12};
    static constexpr size_t kBytes = 17;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints lanes[8], codes[8];
        read_block<kBytes>(rows, lanes);
        look_up_nibbles(lanes + 4, kCodebooks.fp4, kCoding.bias, codes);
        const Ints power = shifted(lanes[3], -1) & splat32(0x7F800000);
        sink.take(0, codes, from_bits(power) * splat(0.5f), zeros());
    }
};

}  // namespace
}  // namespace samovar::kernels
