// Products with several columns. A chunk of a panel of rows is decoded once, into the nearest
// cache, and then multiplied by tiles of columns whose sums stay in registers.
#pragma once

#include "coding.h"
#include "walk.h"

namespace samovar::kernels {
namespace {

// A chunk of kLanes rows, decoded.
struct Strip {
    Ints codes[kChunk / 2];  // bytes take half of this
    Floats scales[kChunk / 16], offsets[kChunk / 16];
    Floats unit, offset_unit;  // for sums in steps
};

// How much of the coming weights to ask for during each 16 weights of a row.
struct Pace {
    Lookahead& ahead;
    ptrdiff_t bytes;
};

// Fills a strip with the `count` weights from `first` on.
template <typename Order>
using Decode = void (*)(typename Order::Source rows, int64_t first, int count, Pace pace,
                        Strip& strip);

// Each group keeps its own scale, so this gives what ggml's arithmetic gives.
template <Scheme kScheme>
struct ExactTiles {
    using Column = Input<kScheme>;
    // With 16 registers, only the sums of pairs stay in them, and the totals wait in the cache.
    static constexpr int kStrips = 2;
    static constexpr int kColumns = kRegisters == 32 || kScheme.sums_in_steps() ? 6
                                    : kScheme.summing == Summing::kPairs        ? 5
                                                                                : 4;

    template <int kCount>
    static void multiply(const Strip* strips, int count, const Column* inputs, Pace pace,
                         Floats (*results)[kStrips]) {
        constexpr int kSteps = kScheme.run / 4, kSums = kCount * kStrips;
        constexpr bool kOneScale = kScheme.span == kChunk;
        Floats chunk[kSums];
        SAMOVAR_UNROLL
        for (int i = 0; i < kSums; ++i)
            chunk[i] = kOneScale ? zeros() : results[i / kStrips][i % kStrips];
        if (kOneScale) count = kChunk;
        if (!kHasByteDot) pace.ahead.ask_for(pace.bytes * (count / 16));
        for (unsigned run = 0; run < unsigned(count) / kScheme.run; ++run) {
            if (kHasByteDot) pace.ahead.ask_for(pace.bytes * (kScheme.run / 16));
            constexpr size_t kShare = sizeof(Column[kCount]) * kScheme.run / kChunk;
            SAMOVAR_UNROLL
            for (size_t i = 0; i < kShare; i += 64)
                prefetch_near(beyond(inputs, 2 * sizeof(Column[kCount]) + kShare * run + i));
            Ints sums[kSums];
            SAMOVAR_UNROLL
            for (int step = 0; step < kSteps; ++step) {
                const size_t at = size_t{run} * kSteps + step;
                Ints codes[kStrips];
                SAMOVAR_UNROLL
                for (int s = 0; s < kStrips; ++s) codes[s] = in_order(strips[s].codes[at]);
                SAMOVAR_UNROLL
                for (int c = 0; c < kCount; ++c)
                    add_products<kScheme, kStrips>(sums + c * kStrips, codes, inputs[c], run, step);
            }
            const unsigned group = run / (kScheme.group / kScheme.run);
            SAMOVAR_UNROLL
            for (int i = 0; i < kSums; ++i) {
                chunk[i] = add_run(chunk[i], sums[i], strips[i % kStrips].scales[group],
                                   inputs[i / kStrips], run);
            }
        }
        if (kScheme.sums_in_steps()) keep_in_memory(chunk);
        Floats ends[kSums];  // apart from `chunk`, so that these are in registers
        SAMOVAR_UNROLL
        for (int i = 0; i < kSums; ++i) ends[i] = kScheme.sums_in_steps() ? zeros() : chunk[i];
        const auto add_offsets = [&](int group) SAMOVAR_INLINE_LAMBDA {
            SAMOVAR_UNROLL
            for (int i = 0; i < kSums; ++i) {
                ends[i] = add_offset(ends[i], strips[i % kStrips].offsets[group],
                                     inputs[i / kStrips], group);
            }
        };
        if constexpr (kScheme.offset && kScheme.sums_in_steps()) {
            SAMOVAR_UNROLL  // in a loop, GCC 12 keeps these sums in memory
                for (int group = 0; group < kChunk / kScheme.group; group += 2) add_offsets(group);
        } else if constexpr (kScheme.offset) {
            int group = 0;
            do add_offsets(group);
            while (++group < count / kScheme.group);
        }
        SAMOVAR_UNROLL
        for (int i = 0; i < kSums; ++i) {
            Floats& result = results[i / kStrips][i % kStrips];
            const Strip& strip = strips[i % kStrips];
            if (kScheme.sums_in_steps())
                ends[i] = in_units<kScheme>(chunk[i], strip.unit, ends[i], strip.offset_unit);
            result = kOneScale ? multiply_add(ends[i], splat(inputs[i / kStrips].scales[0]), result)
                               : ends[i];
        }
    }
};

// One scale serves a whole chunk of a row, so nearly every instruction is a dot product.
template <typename Kind>
struct LongTiles {
    using Column = typename Kind::Column;
    static constexpr int kStrips = kRegisters == 32 ? 4 : 2, kColumns = kRegisters == 32 ? 6 : 5;

    template <int kCount>
    static void multiply(const Strip* strips, int count, const Column* inputs, Pace pace,
                         Floats (*results)[kStrips]) {
        constexpr int kPerStep = 4 / sizeof inputs->values[0], kSums = kCount * kStrips;
        Ints sums[kSums];
        SAMOVAR_UNROLL
        for (int i = 0; i < kSums; ++i) sums[i] = Kind::start(inputs[i / kStrips]);
        pace.ahead.ask_for(pace.bytes * (count / 16));
        constexpr int kTogether = kHasByteDot ? 1 : 4;  // steps in a turn of the loop
        ptrdiff_t first = 0;
        do {
            SAMOVAR_UNROLL
            for (ptrdiff_t step = first, turn = 0; turn < kTogether; ++step, ++turn) {
                if (turn % 2 == 0)
                    prefetch_near(beyond(inputs, 2 * sizeof(Column[kCount]) + 32 * step));
                if (turn == 0) prefetch_near(beyond(results, 32 / kTogether * step));
                Ints codes[kStrips];
                SAMOVAR_UNROLL
                for (int s = 0; s < kStrips; ++s) codes[s] = in_order(strips[s].codes[step]);
                SAMOVAR_UNROLL
                for (int c = 0; c < kCount; ++c) {
                    Kind::template dot<kStrips>(sums + c * kStrips, codes,
                                                splat_at(inputs[c].values + kPerStep * step));
                }
            }
        } while ((first += kTogether) < count / kPerStep);
        SAMOVAR_UNROLL
        for (int i = 0; i < kSums; ++i) {
            Floats& result = results[i / kStrips][i % kStrips];
            const Floats scale =
                strips[i % kStrips].scales[0] * splat(inputs[i / kStrips].scales[0]);
            result = multiply_add(to_floats(sums[i]), scale, result);
        }
    }
};

template <typename Tiles, typename Order>
void multiply_panels(const ProductTask& given, Decode<Order> decode) {
    const ProductTask task = given;
    constexpr int kStrips = Tiles::kStrips;
    const int tiles = (task.columns + Tiles::kColumns - 1) / Tiles::kColumns;
    // Tiles are of even size, since a narrow one wastes the CPU.
    const int narrow = task.columns / tiles, wider = task.columns % tiles;
    Strip strips[kStrips];
    Floats results[kMostColumns][kStrips];
    const Order walk(task);
    Lookahead ahead = walk.lookahead(task, kStrips);
    // Decoding a strip takes about as long as multiplying the panel by two columns.
    const size_t bytes = kStrips * kLanes * task.row_bytes * 16 / task.length;
    const size_t for_decoding = bytes * 2 / (2 * kStrips + task.columns) + 1;
    const Pace decoding{ahead, static_cast<ptrdiff_t>(for_decoding)};
    const Pace multiplying{ahead,
                           static_cast<ptrdiff_t>((bytes - kStrips * for_decoding) / tiles + 1)};
    for (int64_t panel = task.first_panel; panel < task.end_panel; ++panel) {
        StripPlace places[kStrips];
        for (int s = 0; s < kStrips; ++s) places[s] = walk.place(panel * kStrips + s);
        memset(results, 0, task.columns * sizeof results[0]);
        const auto* inputs = static_cast<const typename Tiles::Column*>(task.packed);
        for (int64_t at = 0; at < task.length; at += kChunk, inputs += task.columns) {
            const int count = static_cast<int>(lesser<int64_t>(kChunk, task.length - at));
            for (int s = 0; s < kStrips; ++s) {
                decode(walk.rows(places[s]), at, count, decoding, strips[s]);
            }
            for (int tile = 0, c = 0; tile < tiles; c += narrow + (tile++ < wider)) {
                // With many columns, the weights have left the nearer caches again by their turn.
                if (const int s = tiles - 1 - tile; tiles > 2 * kStrips && s < kStrips)
                    walk.prefetch_after(places[s], at);
                // Each column's outputs are far from the next's, and no cache holds them all. So a
                // tile's are asked for before its last chunk, and written right after.
                const int width = narrow + (tile < wider);
                const int finished = at + kChunk < task.length ? 0 : width;
                for (int i = c; i < c + finished; ++i) {
                    for (int s = 0; s < kStrips; ++s) places[s].prefetch(task, i);
                }
                in_runs<Tiles::kColumns>(width, [&]<int kCount>(int) {
                    Tiles::template multiply<kCount>(strips, count, inputs + c, multiplying,
                                                     afresh(results + c));
                });
                for (int i = c; i < c + finished; ++i) {
                    for (int s = 0; s < kStrips; ++s) places[s].put(task, i, results[i][s]);
                }
            }
        }
    }
}

template <typename Tiles, auto kDecode, typename Order = Walk<>>
constexpr ProductKernel tiled_kernel(void (*pack)(const float*, int, void*)) {
    return {sizeof(typename Tiles::Column), Tiles::kStrips * kLanes, pack,
            [](const ProductTask& task) { multiply_panels<Tiles, Order>(task, kDecode); }};
}

}  // namespace
}  // namespace samovar::kernels
