// The formats with blocks of 256 weights and no grid. coding.h says what `decode` does.
#pragma once

#include "plain_formats.h"

namespace samovar::kernels {
namespace {

// Q4_K and Q5_K: two scales, 12 bytes of 6-bit scales and mins, perhaps fifth bits, and nibbles.
template <bool kFifthBit>
struct ScaleAndMin {
    static constexpr Coding kCoding{32, 256, 0, kFifthBit ? 31 : 15, 0, true};
    static constexpr size_t kBytes = kFifthBit ? 176 : 144;

    // Those of four groups.
    static SAMOVAR_INLINE Ints six_bits(const Ints* head, bool mins, int group) {
        const Ints low = head[1 + mins];
        return group < 4 ? bit_field(low, 0, 6) : nibbles(head[3], mins) | bit_field(low, 6, 2, 4);
    }

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints head[4], fifth[8], bytes[8], codes[8];
        transpose16(rows, head);
        if (kFifthBit) transpose32(rows + 16, fifth);
        const Floats unit = low_halves(head[0]), min_unit = zeros() - high_halves(head[0]);
        SAMOVAR_UNROLL
        for (int group = 0; group < 8; ++group) {
            if (group % 2 == 0) transpose32(rows + (kBytes - 128 + 16 * group), bytes);
            SAMOVAR_UNROLL
            for (int i = 0; i < 8; ++i) {
                codes[i] = nibbles(bytes[i], group % 2);
                if (kFifthBit) codes[i] = codes[i] | bit_field(fifth[i], group, 1, 4);
            }
            sink.take(group, codes, byte_steps(unit, six_bits(head, false, group), group % 4),
                      FourOffsets{min_unit, six_bits(head, true, group)});
        }
    }
};

// 128 bytes of nibbles, 64 of upper bit pairs, 16 signed scales, and the block's scale. In each
// half of the block, a byte of upper bits serves four weights that lie 32 apart.
struct Q6K {
    static constexpr Coding kCoding{16, 256, -32, 31, 32};
    static constexpr size_t kBytes = 210;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints tail[8], codes[4];
        transpose32(rows + (kBytes - 32), tail);
        const Floats unit = high_halves(tail[7]);
        SAMOVAR_UNROLL
        for (int half = 0; half < 2; ++half) {
            Sides uppers(rows + (128 + 32 * half));
            Sides parts[] = {Sides(rows + 64 * half), Sides(rows + (64 * half + 32))};
            SAMOVAR_UNROLL
            for (int side = 0; side < 2; ++side) {
                const Ints *upper = uppers.take(side), *bytes = nullptr;
                SAMOVAR_UNROLL
                for (int turn = 0; turn < 4; ++turn) {
                    const int part = turn / 2, high = turn % 2, place = part + 2 * high;
                    if (!high) bytes = parts[part].take(side);
                    SAMOVAR_UNROLL
                    for (int i = 0; i < 4; ++i)
                        codes[i] = nibbles(bytes[i], high) | bit_field(upper[i], 2 * place, 2, 4);
                    const int group = 8 * half + 2 * place + side, at = 14 + group;
                    sink.take(group, codes, signed_steps(unit, tail[at / 4], at % 4), zeros());
                }
            }
        }
    }
};

// 32 bytes of third bits, 64 of bit pairs, 12 of 6-bit scales, and the block's scale.
struct Q3K {
    static constexpr Coding kCoding{16, 256, -4, 3, 4};
    static constexpr size_t kBytes = 110;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        // Two of a nibble's third bits, the even or the odd, each moved above a pair of lower bits.
        static constexpr uint8_t kThirds[2][16] = {
            {0, 4, 0, 4, 64, 68, 64, 68, 0, 4, 0, 4, 64, 68, 64, 68},
            {0, 0, 4, 4, 0, 0, 4, 4, 64, 64, 68, 68, 64, 64, 68, 68}};
        Ints tail[4], packed[3], scales[4], thirds[4], twos[4], codes[4];
        transpose16(rows + (kBytes - 16), tail);
        SAMOVAR_UNROLL
        for (int i = 0; i < 3; ++i) packed[i] = shifted(tail[i], -16) | shifted(tail[i + 1], 16);
        SAMOVAR_UNROLL
        for (int i = 0; i < 4; ++i) {
            scales[i] = add8(nibbles(packed[i % 2], i / 2) | bit_field(packed[2], 2 * i, 2, 4),
                             splat8(-32));
        }
        const Floats unit = high_halves(tail[3]);
        Sides uppers(rows), halves[] = {Sides(rows + 32), Sides(rows + 64)};
        SAMOVAR_UNROLL
        for (int side = 0; side < 2; ++side) {
            const Ints *upper = uppers.take(side), *bytes = nullptr;
            SAMOVAR_UNROLL
            for (int turn = 0; turn < 8; ++turn) {
                const int half = turn / 4, odd = turn / 2 % 2, high = turn % 2;
                if (turn % 4 == 0) bytes = halves[half].take(side);
                SAMOVAR_UNROLL
                for (int i = 0; i < 4; ++i) {
                    if (turn % 4 == 0) thirds[i] = nibbles(upper[i], half);
                    if (!high) {
                        twos[i] = (shifted(bytes[i], -2 * odd) & splat8(0x33)) |
                                  shuffled(splat128(kThirds[odd]), thirds[i]);
                    }
                    codes[i] = nibbles(twos[i], high);
                }
                const int group = 8 * half + 4 * high + 2 * odd + side;
                sink.take(group, codes, signed_steps(unit, scales[group / 4], group % 4), zeros());
            }
        }
    }
};

// 16 bytes of 4-bit scales and mins, 64 of bit pairs, and two scales.
struct Q2K {
    static constexpr Coding kCoding{16, 256, 0, 3, 0, true};
    static constexpr size_t kBytes = 84;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints head[4], tail[4], bytes[8], codes[4];
        transpose16(rows, head);
        transpose16(rows + (kBytes - 16), tail);
        const Floats unit = low_halves(tail[3]), min_unit = zeros() - high_halves(tail[3]);
        SAMOVAR_UNROLL
        for (int group = 0; group < 16; ++group) {
            if (group % 8 == 0) transpose32(rows + (16 + 4 * group), bytes);
            SAMOVAR_UNROLL
            for (int i = 0; i < 4; ++i)
                codes[i] = bit_field(bytes[group % 2 * 4 + i], group / 2 % 4 * 2, 2);
            sink.take(group, codes, byte_steps(unit, nibbles(head[group / 4], false), group % 4),
                      FourOffsets{min_unit, nibbles(head[group / 4], true)});
        }
    }
};

// The block's scale, the upper two and the lower four bits of eight scales, and nibbles.
struct IQ4XS {
    static constexpr Coding kCoding{32, 256, -127, 113, kIq4Bias};
    static constexpr size_t kBytes = 136;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints head[4], bytes[8], codes[8];
        transpose16(rows, head);
        const Floats unit = low_halves(head[0]);
        const Ints two = byte_pair(head[0], 1), upper = two | shifted(two, 4);
        SAMOVAR_UNROLL
        for (int group = 0; group < 8; ++group) {
            if (group % 2 == 0) transpose32(rows + (8 + 16 * group), bytes);
            look_up_nibbles(bytes + group % 2 * 4, kCodebooks.iq4, kCoding.bias, codes);
            const Ints four = nibbles(head[1], group % 2) | bit_field(upper, group % 2 * 2, 2, 4);
            sink.take(group, codes, signed_steps(unit, add8(four, splat8(-32)), group / 2),
                      zeros());
        }
    }
};

}  // namespace
}  // namespace samovar::kernels
