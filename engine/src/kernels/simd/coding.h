// How quantized weights meet quantized inputs.
//
// A format's `decode` reads one block from each of kLanes rows, where the file has them, and
// transposes them, so that a lane is a row. It gives a sink each group of weights in turn:
//
//     sink.take(group, codes, scale, offset)     weight = scale * (code - bias) + offset
//
// `codes` has a vector for each four weights. `scale` and `offset` are Floats, or in a block of
// 256 they are Steps and FourOffsets.
#pragma once

#include <type_traits>

#include "lanes.h"

namespace samovar::kernels {
namespace {

struct Coding {
    int group;      // weights that share a scale
    int span;       // inputs that share a scale, as in ggml
    int low, high;  // of code - bias
    int bias;
    bool offset = false;

    constexpr int peak() const { return -low > high ? -low : high; }
    // Codes are unsigned, but for those that need all 8 bits where kWideBias is 0.
    constexpr bool is_signed() const { return low + bias < 0; }
    // Unsigned codes of 8 bits leave sums of pairs no room, unless the inputs are made smaller.
    constexpr bool narrows_inputs() const { return !kHasByteDot && high + bias > 128; }
};

// In a block of 256, the scale of a group is a whole number of the block's unit. Without a dot
// product of bytes, that number stands in both words of a lane, ready to multiply sums of pairs.
struct Steps {
    Floats unit;
    Ints count;
};

SAMOVAR_INLINE Steps byte_steps(Floats unit, Ints lanes, int at) {
    return {unit, pick(lanes, at, kNone, kHasByteDot ? kNone : at, kNone)};
}

SAMOVAR_INLINE Steps signed_steps(Floats unit, Ints lanes, int at) {
#ifdef SAMOVAR_SUMS_IN_PAIRS
    return {unit, high_bytes(pick(lanes, kNone, at, kNone, at))};
#else  // at the top of its lane, the byte keeps its sign
    return {unit * splat(1.0f / (1 << 24)), pick(lanes, kNone, kNone, kNone, at)};
#endif
}

// There, an offset is a whole number of another unit. A lane has those of four groups, as bytes.
struct FourOffsets {
    Floats unit;
    Ints counts;
};

enum class Summing {
    kDot,
    kPairs,  // in 16 bits: codes with a bias may overflow, but the sum without it is exact
    // Only one side of a pair may be signed. So inputs give their magnitudes, and the negative ones
    // flip their weights' bits, which negates them but for a 1. Sums are widened at every step.
    kSigned,
};

// All that multiplying needs to know of a coding, so that formats share their machine code.
struct Scheme {
    int group, span;
    int run;  // weights of a group whose products are summed before they are scaled
    bool biased, offset;
    Summing summing;

    // A sum that starts from the bits of kFloatOrigin ends as the bits of a float. Taking that
    // origin off is part of a multiplication, which spares the conversion.
    constexpr bool sums_as_floats() const { return summing == Summing::kDot && span < kChunk; }
    // Widening sums of pairs is a multiplication, so it takes Steps along for nothing.
    constexpr bool sums_in_steps() const { return summing == Summing::kPairs && span == kChunk; }
    constexpr int groups_for_an_offset() const { return sums_in_steps() ? 2 : 1; }
};

constexpr float kFloatOrigin = 3 << 22;  // floats are 1 apart for 2 to the 22 on either side
constexpr uint32_t kFloatOriginBits = 0x4B400000;

constexpr Scheme scheme_of(Coding coding) {
    const Summing summing = kHasByteDot          ? Summing::kDot
                            : coding.is_signed() ? Summing::kSigned
                                                 : Summing::kPairs;
    int run = coding.narrows_inputs() ? 16 : coding.group;
    while (summing == Summing::kPairs && !coding.narrows_inputs() &&
           coding.peak() * 127 * run / 2 > INT16_MAX)
        run /= 2;
    const bool biased = coding.bias != 0 || summing == Summing::kSigned;
    return {coding.group, coding.span, run, biased, coding.offset, summing};
}

template <typename Format>
constexpr Scheme kSchemeOf = scheme_of(Format::kCoding);

// A chunk of one column.
template <Scheme kScheme>
struct alignas(16) Input {
    int8_t values[kChunk];
    float scales[kChunk / kScheme.span];
    uint32_t unbias[kChunk / kScheme.run];  // what a run's sum starts from
    std::conditional_t<kScheme.sums_in_steps(), int16_t, float>
        sums[kScheme.offset ? kChunk / kScheme.group : 1];
    int8_t flips[kScheme.summing == Summing::kSigned ? kChunk : 1];
};

template <Scheme kScheme>
SAMOVAR_INLINE Ints start_sum(const Input<kScheme>& input, size_t run) {
    if (kScheme.biased) return splat_at(input.unbias + run);
    return splat32(kScheme.sums_as_floats() ? kFloatOriginBits : 0);
}

// Step `step` of run `run`'s products, for each of some strips.
template <Scheme kScheme, int kStrips = 1>
SAMOVAR_INLINE void add_products(Ints* sums, const Ints* codes, const Input<kScheme>& input,
                                 size_t run, int step) {
    const size_t at = run * kScheme.run + 4 * step;
    const Ints four = splat_at(input.values + at);
    if (step == 0) {
        SAMOVAR_UNROLL
        for (int s = 0; s < kStrips; ++s) sums[s] = start_sum(input, run);
    }
#ifdef SAMOVAR_SUMS_IN_PAIRS
    constexpr bool kSigned = kScheme.summing == Summing::kSigned;
    const Ints flips = kSigned ? splat_at(input.flips + at) : four;
    Ints products[kStrips];
    SAMOVAR_UNROLL
    for (int s = 0; s < kStrips; ++s) {
        products[s] = in_order(kSigned ? join_pairs(pair_products(four, codes[s] ^ flips))
                                       : pair_products(codes[s], four));
    }
    SAMOVAR_UNROLL
    for (int s = 0; s < kStrips; ++s) {
        sums[s] = step == 0 && !kScheme.biased ? products[s]
                  : kSigned                    ? in_order(add32(sums[s], products[s]))
                                               : in_order(add16(sums[s], products[s]));
    }
#else
    SAMOVAR_UNROLL
    for (int s = 0; s < kStrips; ++s) sums[s] = in_order(dot_bytes(sums[s], codes[s], four));
#endif
}

// What a run's sum is multiplied by. For sums in steps, it and the total hold the bits of Ints, and
// the unit is left for the end.
SAMOVAR_INLINE Floats factor_of(Floats scale, int) { return scale; }
SAMOVAR_INLINE Floats factor_of(Steps scale, int) {
    return kHasByteDot ? scale.unit * to_floats(scale.count) : from_bits(scale.count);
}
// The same for the sum of a group's inputs. In steps, an even group takes the next one along.
SAMOVAR_INLINE Floats factor_of(FourOffsets four, int group) {
    return kHasByteDot ? four.unit * byte_value(four.counts, group % 4)
                       : from_bits(byte_pair(four.counts, group % 4 / 2));
}
SAMOVAR_INLINE Floats unit_of(Floats) { return splat(1); }
SAMOVAR_INLINE Floats unit_of(Steps scale) { return scale.unit; }
SAMOVAR_INLINE Floats unit_of(FourOffsets four) { return four.unit; }

// Where one scale serves the whole chunk of inputs, it is left for the end.
template <Scheme kScheme>
SAMOVAR_INLINE Floats add_run(Floats total, Ints sum, Floats factor, const Input<kScheme>& input,
                              int run) {
#ifdef SAMOVAR_SUMS_IN_PAIRS
    if (kScheme.sums_in_steps())
        return from_bits(add32(bits_of(total), word_products(sum, bits_of(factor))));
    if (kScheme.summing == Summing::kPairs) sum = join_pairs(sum);
#endif
    const Floats scale = splat(input.scales[run / (kScheme.span / kScheme.run)]);
    if (kScheme.sums_as_floats()) {
        // These factors have so few bits that their product with the origin is exact.
        const Floats scaled = multiply_add(from_bits(sum), factor, factor * splat(-kFloatOrigin));
        return multiply_add(scaled, scale, total);
    }
    return multiply_add(to_floats(sum), kScheme.span < kChunk ? factor * scale : factor, total);
}

template <Scheme kScheme>
SAMOVAR_INLINE Floats add_offset(Floats total, Floats factor, const Input<kScheme>& input,
                                 int group) {
#ifdef SAMOVAR_SUMS_IN_PAIRS
    if constexpr (kScheme.sums_in_steps()) {
        Ints sums = bits_of(total);
        add_in_place(sums, word_products(bits_of(factor), splat_at(input.sums + group)));
        return from_bits(sums);
    }
#endif
    return in_order(multiply_add(factor, splat(input.sums[group]), total));
}

// Totals in steps, as floats.
template <Scheme kScheme>
SAMOVAR_INLINE Floats in_units(Floats total, Floats unit, Floats offsets, Floats offset_unit) {
    total = to_floats(bits_of(total)) * unit;
    return kScheme.offset ? multiply_add(to_floats(bits_of(offsets)), offset_unit, total) : total;
}

// Calls store(i, vectors) with each 32 values, multiplied and rounded.
template <typename Load, typename Store>
SAMOVAR_INLINE void round_all(int count, float factor, Load load_at, Store store_at) {
    for (int i = 0; i < count; i += 32) {
        Ints values[32 / kLanes];
        SAMOVAR_UNROLL
        for (int v = 0; v < 32 / kLanes; ++v)
            values[v] = rounded(load_at(i + v * kLanes) * splat(factor));
        store_at(i, values);
    }
}

// The magnitude that becomes 127.
template <int kCount, bool kNarrow>
SAMOVAR_INLINE float peak_of(const float* values) {
    Floats peaks = zeros();
    for (int i = 0; i < kCount; i += 2 * kLanes) {
        const Floats first = magnitude(load(values + i));
        const Floats second = magnitude(load(values + i + kLanes));
        peaks = larger(peaks, larger(first, second));
#ifdef SAMOVAR_SUMS_IN_PAIRS
        if (!kNarrow) continue;
        // A pair must stay within 32,767 / 240, and the four pairs of a sum within 32,767 / 127,
        // even if each value is rounded up.
        const Floats some = neighbours_added(first), others = neighbours_added(second);
        peaks = larger(peaks, larger(some, others) * splat(127.0f / 135));
        peaks = larger(peaks, halves_added(some + others) * splat(0.5f));
#endif
    }
    return largest(peaks);
}

// The bias is counted in kParts of a code.
template <Scheme kScheme, int kBias, bool kNarrow = false, int kParts = 1>
void pack_bytes(const float* values, int count, void* packed) {
    auto& input = *static_cast<Input<kScheme>*>(packed);
    for (int at = 0; at < count; at += kScheme.span) {
        const float peak = peak_of<kScheme.span, kNarrow>(values + at);
        input.scales[at / kScheme.span] = peak * (1.0f / 127);
        round_all(
            kScheme.span, peak > 1e-30f ? 127 / peak : 0,
            [&](int i) { return load(values + at + i); },
            [&](int i, const Ints* whole) { store_bytes(input.values + at + i, whole); });
    }
    for (int run = 0; kScheme.biased && run < count / kScheme.run; ++run) {
        int8_t* const some = input.values + run * kScheme.run;
        const auto [first, second] = pair_sums(some, kScheme.run);
        const uint32_t low = -kBias * first / kParts, high = -kBias * second / kParts;
        input.unbias[run] =
            kScheme.summing == Summing::kPairs ? (low & 0xFFFF) | high << 16 : low + high;
        if (kScheme.sums_as_floats()) input.unbias[run] += kFloatOriginBits;
#ifdef SAMOVAR_SUMS_IN_PAIRS
        if constexpr (kScheme.summing == Summing::kSigned) {
            store_ints(input.flips + run * kScheme.run, negative_bytes(load_ints(some)));
            store_ints(some, byte_magnitudes(load_ints(some)));
            const PairSums magnitudes = pair_sums(some, kScheme.run);
            input.unbias[run] = (magnitudes.first + magnitudes.second - first - second) / 2;
        }
#endif
    }
    for (int g = 0; kScheme.offset && g < count / kScheme.group; ++g) {
        const auto [first, second] = pair_sums(input.values + g * kScheme.group, kScheme.group);
        input.sums[g] = (first + second) * (kScheme.span < kChunk ? input.scales[g] : 1);
    }
}

}  // namespace
}  // namespace samovar::kernels
