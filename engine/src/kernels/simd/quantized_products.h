// The three ways to multiply quantized weights: by a few columns, by some, and by many.
#pragma once

#include "tiles.h"

namespace samovar::kernels {
namespace {

template <typename Format>
constexpr Scheme kSchemeOf = scheme_of(Format::kCoding);

// Calls work(block, its rows) over a range of blocks. The formats with blocks of 32 weights also
// read the bytes before a block, which the first of a row may not have. So it is read from a copy.
template <typename Format, typename Work>
SAMOVAR_INLINE void for_blocks(Rows rows, size_t begin, size_t end, Work work) {
    if constexpr (Format::kBytes < 32) {
        if (begin == 0) {
            char copy[kLanes][32];
            constexpr size_t kBefore = 32 - Format::kBytes;
            for (int r = 0; r < kLanes; ++r) memcpy(copy[r] + kBefore, rows[r], Format::kBytes);
            work(begin++, Rows{copy[0] + kBefore, sizeof copy[0]});
        }
    }
    for (; begin < end; ++begin) work(begin, rows + begin * Format::kBytes);
}

constexpr int kMostDirectColumns = 3;

// Multiplies each group as soon as it is decoded.
template <Scheme kScheme, size_t kBlockBytes>
struct ColumnSink {
    const Input<kScheme>* inputs;
    int columns, first_group;
    Floats* results;
    Lookahead& ahead;

    SAMOVAR_INLINE void take(int group, const Ints* codes, Floats scale, Floats offset) {
        constexpr int kGroups = kScheme.span / kScheme.group;
        // Without a dot product of bytes, instructions are the limit, so it asks less often.
        constexpr int kEvery = kHasByteDot ? 1 : lesser(kGroups, 128 / kScheme.group);
        if (group % kEvery == 0)
            ahead.ask_for<kScheme.span == kChunk>(kBlockBytes * kLanes / kGroups * kEvery);
        group += first_group;
        for (int c = 0; c < columns; ++c) {
            Ints sum = start_sum(inputs[c], group);
            SAMOVAR_UNROLL
            for (int step = 0; step < kScheme.group / 4; ++step) {
                const Ints four = splat_at(inputs[c].values + group * kScheme.group + 4 * step);
                sum = add_products<kScheme>(sum, step, codes[step], four);
            }
            results[c] = add_group(results[c], sum, scale, offset, inputs[c], group);
        }
    }
};

template <typename Format, bool kOneColumn>
void multiply_directly(const ProductTask& given) {
    constexpr Scheme kScheme = kSchemeOf<Format>;
    constexpr int kMost = kOneColumn ? 1 : kMostDirectColumns;
    constexpr size_t kBlocksInChunk = kChunk / kScheme.span;
    const ProductTask task = given;
    const int columns = kOneColumn ? 1 : task.columns;
    const Walk walk(task);
    Lookahead ahead = walk.lookahead(task, 1);
    for (int64_t strip = task.first_panel; strip < task.end_panel; ++strip) {
        const StripPlace place = walk.place(strip);
        Floats results[kMost] = {}, chunk[kMost];
        const size_t blocks = task.length / kScheme.span;
        for_blocks<Format>(
            walk.rows(place), 0, blocks, [&](size_t b, Rows rows) SAMOVAR_INLINE_LAMBDA {
                const auto* inputs =
                    static_cast<const Input<kScheme>*>(task.packed) + b / kBlocksInChunk * columns;
                SAMOVAR_UNROLL
                for (int c = 0; kBlocksInChunk == 1 && c < kMost; ++c) chunk[c] = zeros();
                ColumnSink<kScheme, Format::kBytes> sink{
                    inputs, columns, static_cast<int>(b % kBlocksInChunk),
                    kBlocksInChunk == 1 ? chunk : results, ahead};
                Format::decode(rows, sink);
                for (int c = 0; kBlocksInChunk == 1 && c < columns; ++c)
                    results[c] = multiply_add(chunk[c], splat(inputs[c].scales[0]), results[c]);
            });
        for (int c = 0; c < columns; ++c) place.put(task, c, results[c]);
    }
}

template <Coding kCoding>
struct StripSink {
    Strip& strip;
    int first_group;
    Pace pace;

    SAMOVAR_INLINE void take(int group, const Ints* codes, Floats scale, Floats offset) {
        pace.ahead.ask_for(pace.bytes * (kCoding.group / 16));
        group += first_group;
        SAMOVAR_UNROLL
        for (int i = 0; i < kCoding.group / 4; ++i)
            strip.codes[group * (kCoding.group / 4) + i] = in_order(codes[i]);
        strip.scales[group] = scale;
        if (kCoding.offset) strip.offsets[group] = offset;
    }
};

template <typename Format>
void decode_strip(Rows rows, int64_t first, int count, Pace pace, Strip& strip) {
    constexpr int kBlock = Format::kCoding.span;
    Lookahead ahead = pace.ahead;  // a copy stays in registers
    const size_t begin = first / kBlock, end = begin + (kBlock == kChunk ? 1 : count / kBlock);
    for_blocks<Format>(rows, begin, end, [&](size_t b, Rows block) SAMOVAR_INLINE_LAMBDA {
        StripSink<Format::kCoding> sink{strip, static_cast<int>(b - begin), {ahead, pace.bytes}};
        Format::decode(block, sink);
    });
    pace.ahead = ahead;
}

// Weights that are rounded to 8 bits with one scale for a chunk, as ggml's inputs are for them.
struct Bytes {
    static constexpr Scheme kScheme{kChunk, kChunk, kWideBias != 0, false, Summing::kDot};
    using Column = Input<kScheme>;

    static SAMOVAR_INLINE Ints start(const Column& input) { return start_sum(input, 0); }
    static SAMOVAR_INLINE Ints dot(Ints sums, Ints codes, Ints inputs) {
        return add_products<kScheme>(sums, 0, codes, inputs);
    }
};

template <Coding kCoding>
void round_to_bytes(Strip& strip) {
    constexpr int kGroups = kChunk / kCoding.group, kSteps = kCoding.group / 4;
    constexpr int kFlip = kCoding.is_signed() ? 128 : 0;
    // Around the middle code, the error of a rounded factor is least.
    constexpr int kMiddle = (kCoding.low + kCoding.high + 1) / 2;
    const auto weight = [&](int group, float level) {
        return multiply_add(strip.scales[group], splat(level),
                            kCoding.offset ? strip.offsets[group] : zeros());
    };
    Floats peak = splat(1e-30f);
    for (int g = 0; g < kGroups; ++g) {
        peak = larger(
            peak, larger(magnitude(weight(g, kCoding.low)), magnitude(weight(g, kCoding.high))));
    }
    // Each byte is worked out in a word of its own, with 8 bits of fraction.
    const Floats factor = splat(127 * 256) / peak;
    for (int g = 0; g < kGroups; ++g) {
        const Ints slope = rounded(strip.scales[g] * factor);
        const Floats rest = to_floats(slope) * splat(-(kMiddle + kCoding.bias + kFlip));
        const Ints start =
            rounded(multiply_add(weight(g, kMiddle), factor, rest) + splat(256 * kWideBias + 128));
        const Ints slopes = pick(slope, 0, 1, 0, 1), starts = pick(start, 0, 1, 0, 1);
        SAMOVAR_UNROLL
        for (int i = 0; i < kSteps; ++i) {
            Ints& codes = strip.codes[g * kSteps + i];
            const Ints plain = codes ^ splat8(kFlip), high = splat32(0xFF00FF00);
            const Ints even = add16(multiply16(plain & splat32(0x00FF00FF), slopes), starts);
            const Ints odd = add16(multiply16(pick(plain, 1, kNone, 3, kNone), slopes), starts);
            codes = pick(even, 1, kNone, 3, kNone) | (odd & high);
        }
    }
    strip.scales[0] = peak * splat(1.0f / 127);
}

template <typename Format>
void decode_to_bytes(Rows rows, int64_t first, int count, Pace pace, Strip& strip) {
    decode_strip<Format>(rows, first, count, pace, strip);
    round_to_bytes<Format::kCoding>(strip);
}

template <typename Format>
constexpr ProductKernels quantized_kernels() {
    constexpr Scheme kScheme = kSchemeOf<Format>;
    constexpr auto kPack = pack_bytes<kScheme, Format::kCoding.bias>;
    constexpr ProductKernel kDirect{sizeof(Input<kScheme>), kLanes, kPack,
                                    [](const ProductTask& task) {
                                        task.columns == 1 ? multiply_directly<Format, true>(task)
                                                          : multiply_directly<Format, false>(task);
                                    }};
    constexpr ProductKernel kExact = tiled_kernel<ExactTiles<kScheme>, decode_strip<Format>>(kPack);
    if constexpr (kHasByteDot && kScheme.span == kChunk) {
        return {kDirect, kExact,
                tiled_kernel<LongTiles<Bytes>, decode_to_bytes<Format>>(
                    pack_bytes<Bytes::kScheme, kWideBias>),
                kMostDirectColumns, 17};
    } else {
        return {kDirect, kExact, kExact, kMostDirectColumns, 17};
    }
}

}  // namespace
}  // namespace samovar::kernels
