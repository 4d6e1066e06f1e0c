// The formats with blocks of 32 weights. coding.h says what `decode` does.
#pragma once

#include "../codebooks.h"
#include "coding.h"

namespace samovar::kernels {
namespace {

// A block of each row that has a few bytes of its own, and then 16 of nibbles. A wide load begins
// before the block.
template <size_t kBytes>
class SmallBlock {
  public:
    explicit SAMOVAR_INLINE SmallBlock(Rows rows) : rows_(rows) {
        if (kLoadsWide)
            transpose32({rows.first - kBefore, rows.stride}, lanes_);
        else
            transpose16(rows + (kBytes - 16), lanes_ + 4);
    }
    SAMOVAR_INLINE const Ints* last_bytes() const { return lanes_ + 4; }
    // The byte at `at` is moved to bit `to` of its lane, along with its neighbours.
    SAMOVAR_INLINE Ints bytes_at(int at, int to = 0) const {
        if (!kLoadsWide) return shifted(first_lanes(rows_ + at), to);
        return shifted(lanes_[(kBefore + at) / 4], to - (kBefore + at) % 4 * 8);
    }
    SAMOVAR_INLINE Floats half_at(int at) const {
        return kLoadsWide ? low_halves(bytes_at(at)) : first_halves(rows_ + at);
    }

  private:
    static constexpr int kBefore = 32 - kBytes;
    Rows rows_;
    Ints lanes_[8];
};

// Q4_0, Q4_1, Q5_0 and Q5_1: a scale, perhaps an offset, perhaps fifth bits, and nibbles.
template <bool kFifthBit, bool kOffset>
struct Linear {
    static constexpr int kHalf = kFifthBit ? 16 : 8;
    static constexpr int kBias = kOffset ? 0 : kHalf;
    static constexpr Coding kCoding{32, 32, -kBias, 2 * kHalf - 1 - kBias, kBias, kOffset};
    static constexpr size_t kBytes = 18 + 2 * kOffset + 4 * kFifthBit;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        const SmallBlock<kBytes> block(rows);
        const Ints fifth = kFifthBit ? block.bytes_at(kBytes - 20) : splat32(0);
        Ints codes[8];
        SAMOVAR_UNROLL
        for (int i = 0; i < 8; ++i) {
            codes[i] = nibbles(block.last_bytes()[i % 4], i / 4);
            if (!kFifthBit) continue;
            codes[i] = add_where(codes[i], repeated_byte(fifth, i / 2),
                                 splat32(0x08040201u << i % 2 * 4), splat8(16));
        }
        sink.take(0, codes, block.half_at(0), kOffset ? block.half_at(2) : zeros());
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
        sink.take(0, codes, first_halves(rows), zeros());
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
        const SmallBlock<kBytes> block(rows);
        Ints codes[8];
        look_up_nibbles(block.last_bytes(), kCodebooks.iq4, kCoding.bias, codes);
        sink.take(0, codes, block.half_at(0), zeros());
    }
};

// The scale is 2 to the power of the first byte, less 127. The table's values are doubled.
struct MXFP4 {
    static constexpr Coding kCoding{32, 32, -12, 12, 12};
    static constexpr size_t kBytes = 17;

    // Each lane has the first byte at bit 23, among other bits.
    static SAMOVAR_INLINE Floats scale(Ints lanes) {
        return from_bits(lanes & splat32(0x7F800000)) * splat(0.5f);
    }

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        const SmallBlock<kBytes> block(rows);
        Ints codes[8];
        look_up_nibbles(block.last_bytes(), kCodebooks.fp4, kCoding.bias, codes);
        sink.take(0, codes, scale(block.bytes_at(0, 23)), zeros());
    }
};

}  // namespace
}  // namespace samovar::kernels
