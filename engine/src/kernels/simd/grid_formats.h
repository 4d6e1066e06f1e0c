// The formats that look up the magnitudes of four or eight weights in a grid, and keep their signs
// apart. coding.h says what `decode` does, and codebooks.h how a grid is kept.
//
// A block's indices are all worked out first. A look-up that must wait for its own takes twice as
// long.
#pragma once

#include "../codebooks.h"
#include "coding.h"

namespace samovar::kernels {
namespace {

// The entries for each lane's two words: a vector for each four weights.
template <typename Entry, int kEntries>
SAMOVAR_INLINE void look_up(const Grid<Entry, kEntries>& grid, const Ints& indices,
                            Ints* magnitudes) {
    constexpr int kEach = sizeof(Entry) / 4;
#ifdef SAMOVAR_HAS_WORD_LOOKUP
    const Ints words = look_up_words<kEntries>(grid.words, indices);
    SAMOVAR_UNROLL
    for (int i = 0; i < 2 * kEach; ++i) {
        const Ints word = i / kEach ? shifted(words, -16) : words & splat32(0xFFFF);
        magnitudes[i] =
            shuffled(splat128(grid.levels[i % kEach]), nibbles(word | shifted(word, 12), false));
    }
#else
    SAMOVAR_UNROLL
    for (int i = 0; i < 2; ++i) {
        const auto entry = [&](int lane) SAMOVAR_INLINE_LAMBDA {
            return grid.entries + read<uint16_t>(beyond(&indices, 4 * lane + 2 * i));
        };
        gather(entry, magnitudes + i * kEach);
    }
#endif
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
SAMOVAR_INLINE Ints signed_codes(Ints magnitudes, Ints signs, int at, int bias) {
    const Ints bits = splat32(0x08040201u << at % 2 * 4);
    return add8(negate_where(magnitudes, repeated_byte(signs, at / 2), bits), splat8(bias));
}

// 16 weights of a 2-bit grid, with their signs in two bytes of `signs`.
SAMOVAR_INLINE void sixteen_of_iq2(const auto& grid, const Ints& indices, Ints signs,
                                   int first_byte, int second_byte, Ints* codes) {
    look_up(grid, indices, codes);
    SAMOVAR_UNROLL
    for (int i = 0; i < 4; ++i)
        codes[i] =
            signed_codes(codes[i], signs, 2 * (i / 2 ? second_byte : first_byte) + i % 2, 43);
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
        Ints lanes[16], indices[16], codes[8];
        transpose32(rows + 2, lanes);
        transpose32(rows + 34, lanes + 8);
        SAMOVAR_UNROLL
        for (int i = 0; i < 16; ++i) indices[i] = byte_pair(lanes[i / 2 * 2], i % 2);
        keep_in_memory(indices);
        const Floats unit = first_halves(rows) * splat(0.125f);
        for (int group = 0; group < 8; ++group) {
            const Ints extra = lanes[2 * group + 1], signs = unpack_signs(extra);
            SAMOVAR_UNROLL
            for (int pair = 0; pair < 2; ++pair) {
                sixteen_of_iq2(kCodebooks.iq2_xxs, indices[2 * group + pair], signs, 2 * pair,
                               2 * pair + 1, codes + 4 * pair);
            }
            sink.take(group, codes, odd_scale(unit, extra, 7), zeros());
        }
    }
};

// The scale; a word of a 9-bit index and 7 signs for each 8 weights; and 16 4-bit scales.
struct IQ2XS {
    static constexpr Coding kCoding{16, 256, -43, 43, 43};
    static constexpr size_t kBytes = 74;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints lanes[16], indices[16], tail[4], codes[4];
        transpose32(rows + 2, lanes);
        transpose32(rows + 34, lanes + 8);
        SAMOVAR_UNROLL
        for (int i = 0; i < 16; ++i) indices[i] = lanes[i] & splat32(0x01FF01FF);
        keep_in_memory(indices);
        transpose16(rows + (kBytes - 16), tail);
        const Floats unit = first_halves(rows) * splat(0.125f);
        Ints scales = tail[2];
        for (int group = 0; group < 16; ++group) {
            const Ints signs = with_eighth_sign(shifted(lanes[group], -9) & splat32(0x007F007F));
            sixteen_of_iq2(kCodebooks.iq2_xs, indices[group], signs, 0, 2, codes);
            sink.take(group, codes, odd_scale(unit, scales, 0), zeros());
            scales = group == 7 ? tail[3] : shifted(scales, -4);
        }
    }
};

// The scale, 32 indices, their 32 bytes of signs, their upper two bits, and 16 4-bit scales.
struct IQ2S {
    static constexpr Coding kCoding{16, 256, -43, 43, 43};
    static constexpr size_t kBytes = 82;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints lower[8], indices[16], signs[8], tail[4], codes[4];
        transpose32(rows + 2, lower);
        transpose16(rows + 66, tail);
        SAMOVAR_UNROLL
        for (int i = 0; i < 16; ++i)
            indices[i] =
                byte_pair(lower[i / 2], i % 2) | upper_index_bits(tail[i / 8], i % 8 * 4, 2);
        keep_in_memory(indices);
        transpose32(rows + 34, signs);
        const Floats unit = first_halves(rows) * splat(0.125f);
        Ints scales = tail[2];
        for (int i = 0; i < 8; ++i) {
            SAMOVAR_UNROLL
            for (int pair = 0; pair < 2; ++pair) {
                sixteen_of_iq2(kCodebooks.iq2_s, indices[2 * i + pair], signs[i], 2 * pair,
                               2 * pair + 1, codes);
                sink.take(2 * i + pair, codes, odd_scale(unit, scales, pair), zeros());
            }
            scales = i == 3 ? tail[3] : shifted(scales, -8);
        }
    }
};

// 32 weights of a 3-bit grid.
SAMOVAR_INLINE void group_of_iq3(const auto& grid, const Ints* indices, Ints signs, int bias,
                                 Ints* codes) {
    SAMOVAR_UNROLL
    for (int i = 0; i < 8; ++i) {
        if (i % 2 == 0) look_up(grid, indices[i / 2], codes + i);
        codes[i] = signed_codes(codes[i], signs, i, bias);
    }
}

// The scale, 64 indices, and for each 32 weights, 28 signs and a 4-bit scale.
struct IQ3XXS {
    static constexpr Coding kCoding{32, 256, -62, 62, 62};
    static constexpr size_t kBytes = 98;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints lanes[8], indices[32], extras[8], codes[8];
        SAMOVAR_UNROLL
        for (int i = 0; i < 32; ++i) {
            if (i % 16 == 0) transpose32(rows + (2 + 2 * i), lanes);
            indices[i] = byte_pair(lanes[i / 2 % 8], i % 2);
        }
        keep_in_memory(indices);
        transpose32(rows + 66, extras);
        const Floats unit = first_halves(rows) * splat(0.25f);
        for (int group = 0; group < 8; ++group) {
            group_of_iq3(kCodebooks.iq3_xxs, indices + 4 * group, unpack_signs(extras[group]),
                         kCoding.bias, codes);
            sink.take(group, codes, odd_scale(unit, extras[group], 7), zeros());
        }
    }
};

// The scale, 64 indices, their ninth bits, 32 bytes of signs, and eight 4-bit scales.
struct IQ3S {
    static constexpr Coding kCoding{32, 256, -15, 15, 15};
    static constexpr size_t kBytes = 110;

    static SAMOVAR_INLINE void decode(Rows rows, auto& sink) {
        Ints lanes[8], indices[32], codes[8];
        Ints rest[12];  // two of ninth bits, and then the signs
        transpose16(rows + 66, rest);
        SAMOVAR_UNROLL
        for (int i = 0; i < 32; ++i) {
            if (i % 16 == 0) transpose32(rows + (2 + 2 * i), lanes);
            indices[i] =
                byte_pair(lanes[i / 2 % 8], i % 2) | upper_index_bits(rest[i / 16], i % 16 * 2, 1);
        }
        keep_in_memory(indices);
        transpose32(rows + 78, rest + 3);
        const Floats unit = first_halves(rows);
        Ints scales = rest[10];
        for (int group = 0; group < 8; ++group, scales = shifted(scales, -4)) {
            group_of_iq3(kCodebooks.iq3_s, indices + 4 * group, rest[2 + group], kCoding.bias,
                         codes);
            sink.take(group, codes, odd_scale(unit, scales, 0), zeros());
        }
    }
};

}  // namespace
}  // namespace samovar::kernels
