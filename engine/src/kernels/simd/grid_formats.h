// The formats that look up the magnitudes of four or eight weights in a grid, and keep their signs
// apart. coding.h says what `decode` does, and codebooks.h how a grid is kept.
#pragma once

#include "../codebooks.h"
#include "coding.h"

namespace samovar::kernels {
namespace {

// The four nibbles of each lane's lower or upper word, a byte for each.
SAMOVAR_INLINE Ints spread_nibbles(Ints words, bool upper) {
    const Ints word = upper ? shifted(words, -16) : words & splat32(0xFFFF);
    return nibbles(word | shifted(word, 12), false);
}

// Two of a lane's bytes as words, to index a grid.
SAMOVAR_INLINE Ints byte_pair(Ints lanes, int pair) {
    return pick(lanes, 2 * pair, kNone, 2 * pair + 1, kNone);
}

// Two neighbouring fields of a lane, each moved to bit 8 of its word.
SAMOVAR_INLINE Ints upper_index_bits(Ints lanes, int from, int count) {
    const uint32_t mask = (1 << count) - 1;
    return (shifted(lanes, 8 - from) & splat32(mask << 8)) |
           (shifted(lanes, 24 - from - count) & splat32(mask << 24));
}

// Seven signs in a byte imply the eighth: the count of minuses is even.
SAMOVAR_INLINE Ints with_eighth_sign(Ints sevens) {
    static constexpr uint8_t kOdd[] = {0,   128, 128, 0,   128, 0,   0,   128,
                                       128, 0,   0,   128, 0,   128, 128, 0};
    return sevens | shuffled(splat128(kOdd), nibbles(sevens ^ shifted(sevens, -4), false));
}

// From a lane that holds four times seven signs.
SAMOVAR_INLINE Ints unpack_signs(Ints packed) {
    Ints sevens = packed & splat32(0x7F);
    SAMOVAR_UNROLL
    for (int i = 1; i < 4; ++i) sevens = sevens | (shifted(packed, i) & splat32(0x7Fu << 8 * i));
    return with_eighth_sign(sevens);
}

// Four weights, whose signs are in nibble `at` of `signs`.
SAMOVAR_INLINE Ints signed_codes(const int8_t* levels, Ints places, Ints signs, int at, int bias) {
    const Ints values =
        negate_where(shuffled(splat128(levels), places), repeated_byte(signs, at / 2),
                     splat32(0x08040201u << at % 2 * 4));
    return add8(values, splat8(bias));
}

// 16 weights of a 2-bit grid, with their signs in two bytes of `signs`.
template <int kEntries>
SAMOVAR_INLINE void sixteen_of_iq2(const uint16_t* grid, Ints indices, Ints signs, int first_byte,
                                   int second_byte, Ints* codes) {
    const Ints words = look_up_words<kEntries>(grid, indices);
    SAMOVAR_UNROLL
    for (int i = 0; i < 4; ++i) {
        codes[i] = signed_codes(kCodebooks.iq2_levels[i % 2], spread_nibbles(words, i / 2), signs,
                                2 * (i / 2 ? second_byte : first_byte) + i % 2, 43);
    }
}

// unit * (1 + 2 * nibble)
SAMOVAR_INLINE Steps odd_scale(Floats unit, Ints lanes, int nibble) {
    return byte_steps(unit, bit_field(lanes, nibble % 2 * 4, 4, 1) | splat8(1), nibble / 2);
}

// The scale; then for each 32 weights, four indices, 28 signs and a 4-bit scale.
struct IQ2XXS {
    static constexpr Coding kCoding{32, 256, -43, 43, 43};
    static constexpr size_t kBytes = 66;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        const Floats unit = low_halves(first_lanes(rows)) * splat(0.125f);
        for (int half = 0; half < 2; ++half) {
            Ints lanes[8], codes[8];
            transpose32(rows + (2 + 32 * half), lanes);
            for (int i = 0; i < 4; ++i) {
                const Ints signs = unpack_signs(lanes[2 * i + 1]);
                SAMOVAR_UNROLL
                for (int pair = 0; pair < 2; ++pair) {
                    sixteen_of_iq2<256>(kCodebooks.iq2_xxs, byte_pair(lanes[2 * i], pair), signs,
                                        2 * pair, 2 * pair + 1, codes + 4 * pair);
                }
                sink.take(4 * half + i, codes, odd_scale(unit, lanes[2 * i + 1], 7), zeros());
            }
        }
    }
};

// The scale; a word of a 9-bit index and 7 signs for each 8 weights; and 16 4-bit scales.
struct IQ2XS {
    static constexpr Coding kCoding{16, 256, -43, 43, 43};
    static constexpr size_t kBytes = 74;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        const Floats unit = low_halves(first_lanes(rows)) * splat(0.125f);
        Ints tail[4];
        transpose16(rows + (kBytes - 16), tail);
        for (int half = 0; half < 2; ++half) {
            Ints lanes[8], codes[4], scales = tail[2 + half];
            transpose32(rows + (2 + 32 * half), lanes);
            for (int i = 0; i < 8; ++i, scales = shifted(scales, -4)) {
                const Ints signs = with_eighth_sign(shifted(lanes[i], -9) & splat32(0x007F007F));
                sixteen_of_iq2<512>(kCodebooks.iq2_xs, lanes[i] & splat32(0x01FF01FF), signs, 0, 2,
                                    codes);
                sink.take(8 * half + i, codes, odd_scale(unit, scales, 0), zeros());
            }
        }
    }
};

// The scale, 32 indices, their 32 bytes of signs, their upper two bits, and 16 4-bit scales.
struct IQ2S {
    static constexpr Coding kCoding{16, 256, -43, 43, 43};
    static constexpr size_t kBytes = 82;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        const Floats unit = low_halves(first_lanes(rows)) * splat(0.125f);
        Ints indices[8], signs[8], tail[4], codes[4];
        transpose32(rows + 2, indices);
        transpose32(rows + 34, signs);
        transpose16(rows + 66, tail);
        for (int half = 0; half < 2; ++half) {
            Ints upper = tail[half], scales = tail[2 + half];
            for (int i = 4 * half; i < 4 * half + 4; ++i) {
                SAMOVAR_UNROLL
                for (int pair = 0; pair < 2; ++pair) {
                    const Ints at =
                        byte_pair(indices[i], pair) | upper_index_bits(upper, 4 * pair, 2);
                    sixteen_of_iq2<1024>(kCodebooks.iq2_s, at, signs[i], 2 * pair, 2 * pair + 1,
                                         codes);
                    sink.take(2 * i + pair, codes, odd_scale(unit, scales, pair), zeros());
                }
                upper = shifted(upper, -8);
                scales = shifted(scales, -8);
            }
        }
    }
};

// The scale, 64 indices, and for each 32 weights, 28 signs and a 4-bit scale.
struct IQ3XXS {
    static constexpr Coding kCoding{32, 256, -62, 62, 62};
    static constexpr size_t kBytes = 98;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        const Floats unit = low_halves(first_lanes(rows)) * splat(0.25f);
        Ints indices[16], extras[8], codes[8];
        transpose32(rows + 2, indices);
        transpose32(rows + 34, indices + 8);
        transpose32(rows + 66, extras);
        for (int group = 0; group < 8; ++group) {
            const Ints signs = unpack_signs(extras[group]);
            SAMOVAR_UNROLL
            for (int pair = 0; pair < 4; ++pair) {
                const Ints words = look_up_words<256>(
                    kCodebooks.iq3_xxs, byte_pair(indices[2 * group + pair / 2], pair % 2));
                SAMOVAR_UNROLL
                for (int i = 2 * pair; i < 2 * pair + 2; ++i) {
                    codes[i] = signed_codes(kCodebooks.iq3_xxs_levels, spread_nibbles(words, i % 2),
                                            signs, i, kCoding.bias);
                }
            }
            sink.take(group, codes, odd_scale(unit, extras[group], 7), zeros());
        }
    }
};

// The scale, 64 indices, their ninth bits, 32 bytes of signs, and eight 4-bit scales.
struct IQ3S {
    static constexpr Coding kCoding{32, 256, -15, 15, 15};
    static constexpr size_t kBytes = 110;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        const Floats unit = low_halves(first_lanes(rows));
        Ints indices[16], rest[12], codes[8];  // two of ninth bits, and then the signs
        transpose32(rows + 2, indices);
        transpose32(rows + 34, indices + 8);
        transpose16(rows + 66, rest);
        transpose32(rows + 78, rest + 3);
        Ints scales = rest[10], ninth = rest[0];
        for (int group = 0; group < 8; ++group) {
            SAMOVAR_UNROLL
            for (int pair = 0; pair < 4; ++pair) {
                const Ints words = look_up_words<512>(
                    kCodebooks.iq3_s, byte_pair(indices[2 * group + pair / 2], pair % 2) |
                                          upper_index_bits(ninth, 2 * pair, 1));
                SAMOVAR_UNROLL
                for (int i = 2 * pair; i < 2 * pair + 2; ++i) {
                    codes[i] = signed_codes(kCodebooks.iq3_s_levels, spread_nibbles(words, i % 2),
                                            rest[2 + group], i, kCoding.bias);
                }
            }
            sink.take(group, codes, odd_scale(unit, scales, 0), zeros());
            scales = shifted(scales, -4);
            ninth = group == 3 ? rest[1] : shifted(ninth, -8);
        }
    }
};

}  // namespace
}  // namespace samovar::kernels
