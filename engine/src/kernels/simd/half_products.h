// Products of F16 and BF16 weights.
#pragma once

#include "tiles.h"

namespace samovar::kernels {
namespace {

struct F16 {
    static SAMOVAR_INLINE Floats load(const char* from) { return load_halves(from); }
};
struct BF16 {
    static SAMOVAR_INLINE Floats load(const char* from) {
        return from_bits(shifted(widen_words(from), 16));
    }
};

// A few columns are multiplied in floats, along the rows.
constexpr int kFloatRows = 4;

template <typename Format, int kCount>
void dot_rows(const ProductTask& task, StripPlace place, Rows rows, int column,
              const char*& ahead) {
    const bool prefetches = column == 0 && place.step == 1;
    const float* inputs = static_cast<const float*>(task.packed) + column * kChunk;
    constexpr int kSums = kCount * kFloatRows;
    Floats sums[(kSums + kLanes - 1) / kLanes * kLanes] = {};
    const char* next = ahead;
    for (size_t at = 0, length = task.length; at < length; at += 32) {
        const float* some = inputs + at / kChunk * task.columns * kChunk + at % kChunk;
        if (prefetches) {
            SAMOVAR_UNROLL
            for (int r = 0; r < kFloatRows; ++r, next = beyond(next, 64)) prefetch_near(next);
        }
        SAMOVAR_UNROLL
        for (int i = 0; i < 32; i += kLanes) {
            if (i == 16 && at + i == length) break;
            Floats values[kCount];
            SAMOVAR_UNROLL
            for (int c = 0; c < kCount; ++c) values[c] = in_order(load(some + c * kChunk + i));
            SAMOVAR_UNROLL
            for (int r = 0; r < kFloatRows; ++r) {
                const Floats weights = Format::load(rows[r] + 2 * (at + i));
                SAMOVAR_UNROLL
                for (int c = 0; c < kCount; ++c) {
                    Floats& sum = sums[c * kFloatRows + r];
                    sum = in_order(multiply_add(weights, values[c], sum));
                }
            }
        }
    }
    ahead = next;
    float results[sizeof sums / sizeof sums[0]];
    SAMOVAR_UNROLL
    for (int i = 0; i < kSums; i += kLanes) store(results + i, totals(sums + i));
    for (int c = 0; c < kCount; ++c) {
        for (int64_t r = place.skip; r < kFloatRows; ++r)
            put_one(task, column + c, place.first + r * place.step, results[c * kFloatRows + r]);
    }
}

template <typename Format>
void multiply_in_floats(const ProductTask& task) {
    const char* ahead = beyond(task.weights, (task.first_panel + 1) * kFloatRows * task.row_bytes);
    const Walk<kFloatRows> walk(task);
    for (int64_t panel = task.first_panel; panel < task.end_panel; ++panel) {
        const StripPlace place = walk.place(panel);
        in_runs<kRegisters == 32 ? 6 : 2>(task.columns, [&]<int kCount>(int column) {
            dot_rows<Format, kCount>(task, place, walk.rows(place), column, ahead);
        });
    }
}

// Many columns are multiplied in 16-bit integers, at twice the rate. A chunk of either side is
// scaled to a length that just fits 16 bits, so no sum of products can pass 31. The rounding is
// then a little finer than that of F16, to which ggml rounds the inputs.
struct Words {
    struct alignas(16) Column {
        int16_t values[kChunk];
        float scales[1];
    };

    static SAMOVAR_INLINE Ints start(const Column&) { return splat32(0); }
    template <int kStrips>
    static SAMOVAR_INLINE void dot(Ints* sums, const Ints* codes, Ints inputs) {
#ifdef SAMOVAR_SUMS_IN_PAIRS
        Ints products[kStrips];
        SAMOVAR_UNROLL
        for (int s = 0; s < kStrips; ++s) products[s] = in_order(word_products(codes[s], inputs));
        SAMOVAR_UNROLL
        for (int s = 0; s < kStrips; ++s) add_in_place(sums[s], products[s]);
#else
        SAMOVAR_UNROLL
        for (int s = 0; s < kStrips; ++s) sums[s] = in_order(dot_words(sums[s], codes[s], inputs));
#endif
    }
};

SAMOVAR_INLINE Floats word_scale(Floats sum_of_squares) {
    return square_root(sum_of_squares + splat(1e-34f)) * splat(1.0f / 32700);
}

// Rounding takes 32 values at a time, and a row may end after 16 of them.
template <typename Load>
SAMOVAR_INLINE void round_to_words(int count, float factor, Load load_at, int16_t* words) {
    const int whole = count / 32 * 32;
    round_all(whole, factor, load_at,
              [&](int i, const Ints* some) { store_words(words + i, some); });
    round_all(
        count - whole, factor, [&](int i) { return i < 16 ? load_at(whole + i) : zeros(); },
        [&](int, const Ints* some) { store_words(words + whole, some); });
}

void pack_words(const float* values, int count, void* packed) {
    auto& column = *static_cast<Words::Column*>(packed);
    Floats squares[16 / kLanes] = {};
    for (int i = 0; i < count; i += 16) {
        SAMOVAR_UNROLL
        for (int v = 0; v < 16 / kLanes; ++v) {
            const Floats some = load(values + i + v * kLanes);
            squares[v] = multiply_add(some, some, squares[v]);
        }
    }
    Floats all = zeros();
    for (const Floats some : squares) all = all + some;
    column.scales[0] = largest(word_scale(splat(total(all))));
    round_to_words(
        count, 1 / column.scales[0], [&](int i) { return load(values + i); }, column.values);
}

template <typename Format>
void decode_to_words(Rows rows, int64_t first, int count, Pace pace, Strip& strip) {
    rows = rows + 2 * first;
    Floats squares[kLanes] = {};
    for (ptrdiff_t i = 0; i < count; i += kLanes) {
        SAMOVAR_UNROLL
        for (int r = 0; r < kLanes; ++r) {
            const Floats some = Format::load(rows[r] + 2 * i);
            squares[r] = multiply_add(some, some, squares[r]);
        }
    }
    strip.scales[0] = word_scale(totals(squares));
    float factors[kLanes];
    store(factors, splat(1) / strip.scales[0]);
    alignas(64) int16_t words[kLanes][kChunk];
    for (int r = 0; r < kLanes; ++r) {
        pace.ahead.ask_for(pace.bytes * count / (16 * kLanes) + 1);
        const auto load_at = [row = rows[r]](ptrdiff_t i) { return Format::load(row + 2 * i); };
        round_to_words(count, factors[r], load_at, words[r]);
    }
    for (int i = 0; i < count; i += 16)
        transpose32({reinterpret_cast<const char*>(words[0] + i), sizeof words[0]},
                    strip.codes + i / 2);
}

void pack_floats(const float* values, int count, void* packed) {
    memcpy(packed, values, count * sizeof(float));
}

template <typename Format>
constexpr ProductKernels half_kernels() {
    constexpr ProductKernel kFew{kChunk * sizeof(float), kFloatRows, pack_floats,
                                 multiply_in_floats<Format>};
    return {kFew, kFew, tiled_kernel<LongTiles<Words>, decode_to_words<Format>>(pack_words), 1,
            kHasByteDot ? 13 : 11};
}

template <typename Format>
constexpr ProductKernels kHalves = half_kernels<Format>();

}  // namespace
}  // namespace samovar::kernels
