// The two ways to multiply quantized weights as they are: by a few columns, and by tiles of them.
#pragma once

#include "tiles.h"

namespace samovar::kernels {
namespace {

// Calls work(block, its rows) for the blocks of `count` weights, at most a chunk, from `first` on.
// A wide load of a small block takes bytes before it, which the first of a row may not have. So
// that is read from a copy.
template <typename Format, typename Work>
SAMOVAR_INLINE void for_blocks(Rows rows, size_t first, int count, Work work) {
    constexpr int kSpan = Format::kCoding.span;
    rows = {afresh(rows.first + first / kSpan * Format::kBytes), afresh(rows.stride)};
    Rows lead = rows;
    [[maybe_unused]] char copy[kLanes][32];
    if constexpr (kLoadsWide && Format::kBytes < 32) {
        if (first == 0) {
            constexpr size_t kBefore = 32 - Format::kBytes;
            for (int r = 0; r < kLanes; ++r) memcpy(copy[r] + kBefore, rows[r], Format::kBytes);
            lead = {copy[0] + kBefore, sizeof copy[0]};
        }
    }
    work(0, lead);
    if constexpr (kSpan < kChunk) {
        if (!kHasByteDot && count == kChunk) {
            SAMOVAR_UNROLL
            for (int b = 1; b < kChunk / kSpan; ++b) work(b, rows + b * Format::kBytes);
        } else {
            for (int b = 1; b < count / kSpan; ++b) work(b, rows + b * Format::kBytes);
        }
    }
}

constexpr int kMostDirectColumns = kHasByteDot ? 3 : 1;

// Multiplies each group as soon as it is decoded.
template <Scheme kScheme, size_t kBlockBytes>
struct ColumnSink {
    const Input<kScheme>* inputs;
    int columns, first_group;
    Floats *totals, *offsets;
    Lookahead& ahead;
    Floats unit = zeros(), offset_unit = zeros();  // of the totals, if they are in steps

    SAMOVAR_INLINE void take(int group, const Ints* codes, auto scale, auto offset) {
        constexpr int kGroups = kScheme.span / kScheme.group, kRuns = kScheme.group / kScheme.run;
        if (kHasByteDot) ahead.ask_for<kScheme.span == kChunk>(kBlockBytes * kLanes / kGroups);
        group += first_group;
        unit = unit_of(scale);
        offset_unit = unit_of(offset);
        for (int c = 0; c < columns; ++c) {
            SAMOVAR_UNROLL
            for (int part = 0; part < kRuns; ++part) {
                const int run = group * kRuns + part;
                Ints sum;
                SAMOVAR_UNROLL
                for (int step = 0; step < kScheme.run / 4; ++step)
                    add_products(&sum, codes + part * kScheme.run / 4 + step, inputs[c], run, step);
                totals[c] =
                    in_order(add_run(totals[c], sum, factor_of(scale, group), inputs[c], run));
            }
            if (kScheme.offset && group % kScheme.groups_for_an_offset() == 0)
                offsets[c] = add_offset(offsets[c], factor_of(offset, group), inputs[c], group);
        }
    }
};

// Adds the products of the `count` weights from `at` on to each column's results.
template <typename Format, int kMost, Scheme kScheme>
SAMOVAR_INLINE void add_chunk_directly(auto rows, int64_t at, int count,
                                       const Input<kScheme>* inputs, int columns, Lookahead& ahead,
                                       Floats* results) {
    constexpr bool kOneBlock = kScheme.span == kChunk;
    Floats chunk[kMost] = {}, steps[kMost] = {};
    Floats* const sums = kOneBlock ? chunk : results;
    ColumnSink<kScheme, Format::kBytes> sink{
        afresh(inputs), columns, 0, kScheme.sums_in_steps() ? steps : sums, sums, ahead};
    for_blocks<Format>(rows, at, count, [&](int b, auto block) SAMOVAR_INLINE_LAMBDA {
        sink.first_group = b;
        Format::decode(block, sink);
    });
    for (int c = 0; kOneBlock && c < columns; ++c) {
        if (kScheme.sums_in_steps())
            chunk[c] = in_units<kScheme>(steps[c], sink.unit, chunk[c], sink.offset_unit);
        results[c] = multiply_add(chunk[c], splat(inputs[c].scales[0]), results[c]);
    }
}

template <typename Format, int kMost>
void multiply_directly(const ProductTask& given) {
    constexpr Scheme kScheme = kSchemeOf<Format>;
    constexpr size_t kBlocksInChunk = kChunk / kScheme.span;
    const ProductTask task = given;
    const int columns = kMost == 1 ? 1 : task.columns;
    const Walk walk(task);
    Lookahead ahead = walk.lookahead(task, 1);
    // Results are held back. In many streams each lane's would be a stream too, and so would its
    // addends, which is more than the CPU's prefetching can follow.
    constexpr int kMostHeld = 1024 / kLanes;
    Floats held[kMostHeld][kMost];
    int64_t first_held = task.first_panel;
    for (int64_t strip = task.first_panel; strip < task.end_panel; ++strip) {
        const StripPlace place = walk.place(strip);
        Floats results[kMost] = {};
        const auto* inputs = static_cast<const Input<kScheme>*>(task.packed);
        for (int64_t at = 0; at < task.length; at += kChunk, inputs += columns) {
            if (!kHasByteDot) ahead.ask_for(Format::kBytes * kLanes * kBlocksInChunk);
            const int count = static_cast<int>(lesser<int64_t>(kChunk, task.length - at));
            add_chunk_directly<Format, kMost>(walk.rows(place), at, count, inputs, columns, ahead,
                                              results);
        }
        for (int c = 0; c < columns; ++c) held[strip - first_held][c] = results[c];
        if (place.step > 1 && strip + 1 < lesser(first_held + kMostHeld, task.end_panel)) continue;
        for (const auto* each = held; first_held <= strip; ++first_held, ++each) {
            for (int c = 0; c < columns; ++c) walk.place(first_held).put(task, c, (*each)[c]);
        }
    }
}

template <Scheme kScheme>
struct StripSink {
    Strip& strip;
    int first_group;
    Pace pace;

    SAMOVAR_INLINE void take(int group, const Ints* codes, auto scale, auto offset) {
        if (kHasByteDot) pace.ahead.ask_for(pace.bytes * (kScheme.group / 16));
        if (kScheme.sums_in_steps() && group == 0) {
            strip.unit = unit_of(scale);
            strip.offset_unit = unit_of(offset);
        }
        group += first_group;
        SAMOVAR_UNROLL
        for (int i = 0; i < kScheme.group / 4; ++i)
            strip.codes[group * (kScheme.group / 4) + i] = in_order(codes[i]);
        strip.scales[group] = factor_of(scale, group);
        if (kScheme.offset && group % kScheme.groups_for_an_offset() == 0)
            strip.offsets[group] = factor_of(offset, group);
    }
};

template <typename Format, typename Source = Rows>
void decode_strip(Source rows, int64_t first, int count, Pace pace, Strip& strip) {
    Lookahead ahead = pace.ahead;  // a copy stays in registers
    if (!kHasByteDot) ahead.ask_for(pace.bytes * (count / 16));
    for_blocks<Format>(rows, first, count, [&](int b, auto block) SAMOVAR_INLINE_LAMBDA {
        StripSink<kSchemeOf<Format>> sink{strip, b, {ahead, pace.bytes}};
        Format::decode(block, sink);
    });
    pace.ahead = ahead;
}

template <typename Format>
constexpr auto kPackFor =
    pack_bytes<kSchemeOf<Format>, Format::kCoding.bias, Format::kCoding.narrows_inputs()>;

template <typename Format>
constexpr ProductKernel direct_kernel() {
    constexpr auto kMultiply = [](const ProductTask& task) {
        task.columns == 1 ? multiply_directly<Format, 1>(task)
                          : multiply_directly<Format, kMostDirectColumns>(task);
    };
    return {sizeof(Input<kSchemeOf<Format>>), kLanes, kPackFor<Format>, kMultiply};
}

template <typename Format, typename Order = Walk<>>
constexpr ProductKernels quantized_kernels(ProductKernel few) {
    constexpr Decode<Order> kDecode = decode_strip<Format>;
    constexpr ProductKernel kExact =
        tiled_kernel<ExactTiles<kSchemeOf<Format>>, kDecode, Order>(kPackFor<Format>);
    return {few, kExact, kExact, kMostDirectColumns, 17};
}

}  // namespace
}  // namespace samovar::kernels
