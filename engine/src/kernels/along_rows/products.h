// One column on AVX2, where instructions limit generation more than memory does. Nothing is
// transposed, which for these formats saves more than it costs to sum each row's lanes.
#pragma once

#include "../simd/walk.h"
#include "formats.h"

namespace samovar::kernels {
namespace {

template <typename Format>
concept HasRowKernel = requires { AlongRows<Format>::kInputs; };

// The rows that are read at a time. Six divide badly among 16 threads, and eight are no quicker.
constexpr int kRowsAlong = 4;

template <typename Format>
constexpr size_t kChunkBytes = kChunk / Format::kCoding.span * Format::kBytes;

template <typename Format>
struct alignas(32) RowInput : Input<AlongRows<Format>::kInputs> {};

// A row of small blocks may end in part of a chunk. That is taken for the end of a whole one, whose
// first inputs are 0.
template <typename Format>
void pack_for_rows(const float* values, int count, void* packed) {
    using Kernel = AlongRows<Format>;
    float padded[kChunk];
    if (count < kChunk) {
        memset(padded, 0, sizeof padded);
        memcpy(padded + kChunk - count, values, count * sizeof(float));
        values = padded;
    }
    pack_bytes<Kernel::kInputs, Kernel::kInputBias, Format::kCoding.narrows_inputs()>(
        values, kChunk, packed);
    Kernel::arrange(*static_cast<RowInput<Format>*>(packed));
}

// Adds a chunk of each row to its sum. Neighbouring rows are too short for the CPU's prefetching,
// so `ahead` runs before them.
template <typename Format>
SAMOVAR_INLINE void add_chunk(Rows rows, const RowInput<Format>* input, Floats* sums,
                              const char*& ahead, auto... first_block) {
    SAMOVAR_UNROLL
    for (int r = 0; r < kRowsAlong; r += 2) {
        if (ahead) {
            SAMOVAR_UNROLL
            for (size_t at = 0; at < 2 * kChunkBytes<Format>; at += 64)
                prefetch_near(beyond(ahead, at));
            ahead = beyond(ahead, 2 * kChunkBytes<Format>);
        }
        AlongRows<Format>::add({afresh(rows[r]), rows.stride}, *afresh(input), sums + r,
                               first_block...);
        sums[r] = in_order(sums[r]), sums[r + 1] = in_order(sums[r + 1]);
    }
}

template <typename Format>
void multiply_along_rows(const ProductTask& given) {
    constexpr size_t kBytes = kChunkBytes<Format>;
    const ProductTask task = given;
    const auto* const inputs = static_cast<const RowInput<Format>*>(task.packed);
    const int64_t chunks = task.length / kChunk;
    const size_t rest = task.length % kChunk / Format::kCoding.span * Format::kBytes;
    const Walk<kRowsAlong> walk(task);
    for (int64_t panel = task.first_panel; panel < task.end_panel; ++panel) {
        const StripPlace place = walk.place(panel);
        Rows rows = walk.rows(place);
        const char* ahead =
            place.step == 1 ? beyond(rows.first, kRowsAlong * rows.stride + 2048) : nullptr;
        Floats sums[kLanes] = {};
        for (int64_t chunk = 0; chunk < chunks; ++chunk, rows = rows + kBytes)
            add_chunk(rows, inputs + chunk, sums, ahead);
        if constexpr (Format::kCoding.span < kChunk) {
            if (rest) {
                const size_t before = kBytes - rest;
                char copy[kRowsAlong][kBytes];  // for rows that are shorter than a chunk
                for (int r = 0; chunks == 0 && r < kRowsAlong; ++r) {
                    memset(copy[r], 0, before);
                    memcpy(copy[r] + before, rows[r], rest);
                }
                add_chunk(chunks ? Rows{rows.first - before, rows.stride} : Rows{copy[0], kBytes},
                          inputs + chunks, sums, ahead, static_cast<int>(before / Format::kBytes));
            }
        }
        float results[kLanes];
        store(results, totals(sums));
        for (int64_t r = place.skip; r < kRowsAlong; ++r)
            put_one(task, 0, place.first + r * place.step, results[r]);
    }
}

template <typename Format>
constexpr ProductKernel kernel_along_rows() {
    return {sizeof(RowInput<Format>), kRowsAlong, pack_for_rows<Format>,
            multiply_along_rows<Format>};
}

}  // namespace
}  // namespace samovar::kernels
