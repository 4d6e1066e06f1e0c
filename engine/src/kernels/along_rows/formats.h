// The formats that are quicker along their rows. Their layouts are told beside their `decode`.
//
//     kInputs                 how a chunk of inputs is quantized, as by `pack_bytes`
//     arrange(input)          puts that in the order in which the weights come
//     add(rows, input, sums)  adds a chunk of each of two rows to its sum, in any of the lanes
//
// For blocks of 32, `add` also takes the first block whose inputs are not all 0.
#pragma once

#include "../simd/k_formats.h"
#include "two.h"

namespace samovar::kernels {
namespace {

template <typename Format>
struct AlongRows;

// Item i becomes what item from(i) was.
template <size_t kItemBytes, typename Array, typename From>
SAMOVAR_INLINE void rearrange(Array& items, From from) {
    char before[sizeof items];
    memcpy(before, items, sizeof items);
    SAMOVAR_UNROLL
    for (size_t i = 0; i < sizeof items / kItemBytes; ++i) {
        memcpy(reinterpret_cast<char*>(items) + i * kItemBytes, before + from(i) * kItemBytes,
               kItemBytes);
    }
}

// A vector has an even group on its first side, and the next on its second.
template <typename T, size_t kCount>
SAMOVAR_INLINE void put_evens_first(T (&items)[kCount]) {
    rearrange<sizeof(T)>(items, [](size_t i) { return 2 * i % kCount + 2 * i / kCount; });
}

// For vectors of nibbles that have two groups of 32: both first halves, then both second ones.
SAMOVAR_INLINE void pair_halves(int8_t (&values)[kChunk]) {
    rearrange<16>(values, [](size_t i) { return i / 4 * 4 + i % 2 * 2 + i / 2 % 2; });
}

SAMOVAR_INLINE Two products(Two codes, const auto& input, int vector) {
    return both<pair_products>(codes, load32(input.values + 32 * vector));
}

// The formats with blocks of 256. Their scales are words here, so that widening the sums of pairs
// takes them along, and the bias is one product with all the groups' sums of inputs.
template <int kGroup>
struct LargeBlocks {
    static constexpr Scheme kInputs{kGroup, kChunk, kGroup, false, true, Summing::kPairs};
    static constexpr int kInputBias = 0;
    using Column = Input<kInputs>;

    template <int kBias>
    static SAMOVAR_INLINE Two unbiasing(Two scales, Ints sums_of_inputs) {
        return both<multiply32>(both<word_products>(scales, sums_of_inputs), splat32(-kBias));
    }

    // For the products of two vectors, whose scales are `apart` words from each other.
    static SAMOVAR_INLINE Two add_scaled(Two total, Two pairs, Two more, Two scales, int at,
                                         int apart) {
        const Two first = repeated_word(scales, at);
        pairs = both<word_products>(pairs, first);
        more = both<word_products>(more, apart ? repeated_word(scales, at + apart) : first);
        return both<add32>(both<add32>(total, pairs), more);
    }

    // Each row's unit is a 16-bit float.
    static SAMOVAR_INLINE void add_in_units(Two total, Rows units, float scale, Floats* sums) {
        const Floats scales = splat(scale);
        sums[0] = multiply_add(to_floats(total.first), splat_half(units[0]) * scales, sums[0]);
        sums[1] = multiply_add(to_floats(total.second), splat_half(units[1]) * scales, sums[1]);
    }
};

template <>
struct AlongRows<Q6K> : LargeBlocks<16> {
    static SAMOVAR_INLINE void arrange(Column& input) { put_evens_first(input.sums); }

    static SAMOVAR_INLINE void add(Rows rows, const Column& input, Floats* sums) {
        const Two scales =
            both<high_bytes>(both<each_to_left>(loaded<splat128>(rows + 192), by_side(8, 0)));
        Two total = unbiasing<Q6K::kCoding.bias>(scales, load32(input.sums));
        SAMOVAR_UNROLL
        for (int half = 0; half < 2; ++half) {
            const Two upper = loaded<load32>(rows + (128 + 32 * half));
            SAMOVAR_UNROLL
            for (int part = 0; part < 2; ++part) {
                const Two bytes = loaded<load32>(rows + (64 * half + 32 * part));
                const Two low = nibbles(bytes, false) | bit_field(upper, 2 * part, 2, 4);
                const Two high = nibbles(bytes, true) | bit_field(upper, 2 * part + 4, 2, 4);
                const int at = 4 * half + part;
                const Two pairs = products(low, input, at), more = products(high, input, at + 2);
                total = add_scaled(total, pairs, more, scales, at, 2);
            }
        }
        add_in_units(total, rows + 208, input.scales[0], sums);
    }
};

template <>
struct AlongRows<IQ4XS> : LargeBlocks<32> {
    static SAMOVAR_INLINE void arrange(Column& input) {
        pair_halves(input.values);
        put_evens_first(input.sums);
    }

    // In the first word of each lane.
    static SAMOVAR_INLINE Ints scales_of(const void* block) {
        const Ints fours =
            each_to_right(splat_at(beyond(block, 4)), add32(by_lane(0, 8, 16, 24), by_side(0, 4)));
        const Ints twos =
            each_to_right(splat_at(block), add32(by_lane(12, 16, 20, 24), by_side(0, 2)));
        return add32((fours & splat32(0x0F)) | (twos & splat32(0x30)), splat32(-32));
    }

    static SAMOVAR_INLINE void add(Rows rows, const Column& input, Floats* sums) {
        const Ints table = add8(splat128(kCodebooks.iq4), splat8(kIq4Bias));
        const Two scales = loaded<scales_of>(rows);
        Two total = unbiasing<kIq4Bias>(scales, widen_words(input.sums));
        SAMOVAR_UNROLL
        for (int pair = 0; pair < 4; ++pair) {
            const Two bytes = loaded<load32>(rows + (8 + 32 * pair));
            const Two low = both<shuffled>(table, nibbles(bytes, false));
            const Two high = both<shuffled>(table, nibbles(bytes, true));
            const Two pairs = products(low, input, 2 * pair);
            const Two more = products(high, input, 2 * pair + 1);
            total = add_scaled(total, pairs, more, scales, 2 * pair, 0);
        }
        add_in_units(total, rows, input.scales[0], sums);
    }
};

// With blocks of 32, the sums of a chunk are folded into one vector, where a lane is a block,
// before they are scaled. kSumsOf gives those of kTogether blocks.
template <auto kSumsOf, int kTogether, auto kAdd, int kBlocks = kChunk / 32>
SAMOVAR_INLINE Two fold_blocks(Rows rows, const auto& input, int first, int block = 0) {
    if (block + kBlocks <= first) return splat32(0);
    if constexpr (kBlocks == kTogether) {
        return kSumsOf(rows, input, block);
    } else {
        constexpr int kHalf = kBlocks / 2;
        const Two front = fold_blocks<kSumsOf, kTogether, kAdd, kHalf>(rows, input, first, block);
        const Two back =
            fold_blocks<kSumsOf, kTogether, kAdd, kHalf>(rows, input, first, block + kHalf);
        return both<folded<kHalf / kTogether, kAdd>>(front, back);
    }
}

SAMOVAR_INLINE void add_blocks(Two total, const auto& input, Floats* sums, auto scales_of_row) {
    SAMOVAR_UNROLL
    for (int r = 0; r < 2; ++r) {
        const Floats scales = scales_of_row(r) * load(input.scales);
        sums[r] = multiply_add(to_floats(r ? total.second : total.first), scales, sums[r]);
    }
}

template <>
struct AlongRows<Q8> {
    static constexpr Scheme kInputs = kSchemeOf<Q8>;
    static constexpr int kInputBias = Q8::kCoding.bias;

    static SAMOVAR_INLINE void arrange(Input<kInputs>&) {}

    static SAMOVAR_INLINE Two sums_of(Rows rows, const Input<kInputs>& input, int block) {
        const Two codes = loaded<load32>(rows + (block * Q8::kBytes + 2));
        const Two flipped = codes ^ load32(input.flips + 32 * block);
        return both<join_pairs>(both<pair_products>(load32(input.values + 32 * block), flipped));
    }

    static SAMOVAR_INLINE void add(Rows rows, const Input<kInputs>& input, Floats* sums,
                                   int first = 0) {
        const Two total =
            both<add32>(fold_blocks<sums_of, 1, add32>(rows, input, first), load32(input.unbias));
        add_blocks(total, input, sums, [&](int r) SAMOVAR_INLINE_LAMBDA {
            return first_halves({rows[r], Q8::kBytes});
        });
    }
};

// Blocks of 32 with a scale of one or two bytes, and nibbles.
template <typename Format, typename Self>
struct SmallBlocks {
    static constexpr Scheme kInputs = kSchemeOf<Format>;
    static constexpr int kInputBias = Format::kCoding.bias;
    static constexpr size_t kBytes = Format::kBytes, kScaleBytes = kBytes - 16;

    static SAMOVAR_INLINE void arrange(Input<kInputs>& input) {
        pair_halves(input.values);
        put_evens_first(input.scales);
        put_evens_first(input.unbias);
    }

    static SAMOVAR_INLINE Ints nibbles_of_two(const void* blocks) {
        return sides_from(beyond(blocks, kScaleBytes), beyond(blocks, kBytes + kScaleBytes));
    }

    // Of two blocks, in words, with the even one on the first side.
    static SAMOVAR_INLINE Two sums_of(Rows rows, const Input<kInputs>& input, int block) {
        const Two bytes = loaded<nibbles_of_two>(rows + block * kBytes);
        const Two low = Self::codes(nibbles(bytes, false));
        const Two high = Self::codes(nibbles(bytes, true));
        const Two pairs = products(low, input, block);
        return both<add16>(pairs, products(high, input, block + 1));
    }

    static SAMOVAR_INLINE void add(Rows rows, const Input<kInputs>& input, Floats* sums,
                                   int first = 0) {
        const Two pairs =
            both<add16>(fold_blocks<sums_of, 2, add16>(rows, input, first), load32(input.unbias));
        add_blocks(both<join_pairs>(pairs), input, sums, [&](int r) SAMOVAR_INLINE_LAMBDA {
            // An odd block begins one or two bytes into its lane.
            return Self::scales(lane_from_each({rows[r], 2 * kBytes}));
        });
    }
};

template <>
struct AlongRows<MXFP4> : SmallBlocks<MXFP4, AlongRows<MXFP4>> {
    static SAMOVAR_INLINE Two codes(Two places) {
        return both<shuffled>(add8(splat128(kCodebooks.fp4), splat8(kInputBias)), places);
    }
    static SAMOVAR_INLINE Floats scales(Ints heads) {
        return MXFP4::scale(each_to_left(heads, by_side(23, 15)));
    }
};

template <>
struct AlongRows<Linear<false, false>>
    : SmallBlocks<Linear<false, false>, AlongRows<Linear<false, false>>> {
    static SAMOVAR_INLINE Two codes(Two places) { return places; }
    static SAMOVAR_INLINE Floats scales(Ints heads) {
        return low_halves(each_to_right(heads, by_side(0, 16)));
    }
};

}  // namespace
}  // namespace samovar::kernels
