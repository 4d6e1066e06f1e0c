// A tile of the cache is read once, for all the query rows that share it. Scores and outputs are
// two small matrix products, with a running softmax between them.
#pragma once

#include "softmax.h"

namespace samovar::kernels {
namespace {

// Up to this many rows, the cache is multiplied where it lies. More get a copy in floats first.
constexpr int kDirectRows = kLanes == 16 ? 16 : 8;
constexpr int kDepthInCache = 64;  // of the copied keys, which then stay in the nearest cache

struct Matrix {
    float* data;
    ptrdiff_t stride;

    Floats at(int row, int column) const { return load(data + row * stride + column); }
    void put(int row, int column, Floats values) const {
        store(data + row * stride + column, values);
    }
    template <int kVectors>
    SAMOVAR_INLINE void load_run(int row, int column, Floats* out) const {
        SAMOVAR_UNROLL
        for (int v = 0; v < kVectors; ++v) out[v] = in_order(at(row, column + kLanes * v));
    }
    void prefetch(int, int) const {}
    Matrix from(int row, int column = 0) const { return {data + row * stride + column, stride}; }
};

template <ggml_type kType>
struct Cells : CacheRows {
    static constexpr int kBlock = 32;
    static constexpr size_t kBlockBytes = kType == GGML_TYPE_F16    ? 64
                                          : kType == GGML_TYPE_Q8_0 ? 34
                                                                    : 18;

    SAMOVAR_INLINE Floats at(int key, unsigned block, unsigned i) const {
        const char* start = data + key * stride + block * kBlockBytes;
        if (kType == GGML_TYPE_F16) return load_halves(start + 2 * i);
        const Floats scale = splat(half_at(start));
        if (kType == GGML_TYPE_Q8_0) return scale * to_floats(widen_bytes(start + 2 + i));
        const Ints codes = shifted(widen_bytes(start + 2 + i % 16), i < 16 ? 0 : -4) & splat32(15);
        return scale * (to_floats(codes) - splat(8));
    }

    // It starts a block, or else lies within one.
    template <int kVectors>
    SAMOVAR_INLINE void load_run(int key, unsigned column, Floats* out) const {
        const unsigned begin = column % kBlock & ~(kLanes * kVectors - 1);
        SAMOVAR_UNROLL
        for (int v = 0; v < kVectors; ++v)
            out[v] = at(key, column / kBlock + kLanes * v / kBlock, begin + kLanes * v % kBlock);
    }

    // The same place a few keys on, and in the rows that come next.
    SAMOVAR_INLINE void prefetch(int key, unsigned column) const {
        const size_t within = column * kBlockBytes / kBlock;
        prefetch_near(beyond(data, (key + 8) * stride + within));
        prefetch_far(beyond(data, ahead + key * ahead_stride + within));
    }

    // A cell that no row sees may hold anything, so it becomes zeros.
    void copy(uint64_t visible, int begin, int end, int padded, const Matrix out) const {
        const Cells cells = *this;  // or each store would make the compiler read the fields again
        for (int key = begin; key < end; ++key) {
            int column = 0;
            if (visible >> key & 1) {
                for (; column + kBlock <= cells.width; column += kBlock) {
                    Floats values[kBlock / kLanes];
                    cells.prefetch(key, column);
                    cells.template load_run<kBlock / kLanes>(key, column, values);
                    SAMOVAR_UNROLL
                    for (int i = 0; i < kBlock; i += kLanes)
                        out.put(key - begin, column + i, values[i / kLanes]);
                }
                for (; kType == GGML_TYPE_F16 && column < cells.width; column += kLanes) {
                    const char* from = cells.data + key * cells.stride + 2 * column;
                    ggml_fp16_t part[kLanes] = {};
                    SAMOVAR_UNROLL
                    for (int i = 0; i < kLanes; i += 4) {
                        if (column + i < cells.width) memcpy(part + i, from + 2 * i, 8);
                    }
                    out.put(key - begin, column, load_halves(part));
                }
            }
            for (; column < padded; column += kLanes) out.put(key - begin, column, zeros());
        }
    }
};

// out (+)= left * right, for kRows rows and kVectors vectors of columns.
template <int kRows, int kVectors, typename Right>
void multiply_block(const Matrix left, int depth, const Right right, int column, bool accumulate,
                    const Matrix out) {
    Floats sums[kRows * kVectors];
    SAMOVAR_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i)
        sums[i] = accumulate ? out.at(i / kVectors, column + i % kVectors * kLanes) : zeros();
    int d = 0;
    do {
        SAMOVAR_UNROLL
        for (int i = 0; i < kVectors * kLanes; i += 32) right.prefetch(d, column + i);
        Floats line[kVectors];
        right.template load_run<kVectors>(d, column, line);
        SAMOVAR_UNROLL
        for (int r = 0; r < kRows; ++r) {
            const Floats factor = splat(left.data[r * left.stride + d]);
            SAMOVAR_UNROLL
            for (int v = 0, i = r * kVectors; v < kVectors; ++v, ++i)
                sums[i] = in_order(multiply_add(factor, line[v], sums[i]));
        }
    } while (++d < depth);
    SAMOVAR_UNROLL
    for (int i = 0; i < kRows * kVectors; ++i)
        out.put(i / kVectors, column + i % kVectors * kLanes, sums[i]);
}

// `right` is [depth][width], and 32 divides the width.
template <int kMostRows, typename Right>
void multiply(int rows, Matrix left, int depth, const Right& right, int width, bool accumulate,
              Matrix out) {
    constexpr int kStep = kLanes == 16 ? 64 : 32;
    for (int column = 0; column < width; column += kStep) {
        in_runs<kMostRows>(rows, [&]<int kRows>(int first) {
            constexpr int kVectors = kRegisters == 32 || kRows <= 3 ? 4 : 2;
            if constexpr (kStep > 32) {
                if (width - column < kStep) {
                    return multiply_block<kRows, 2>(left.from(first), depth, right, column,
                                                    accumulate, out.from(first));
                }
            }
            for (int i = 0; i < kStep; i += kVectors * kLanes) {
                multiply_block<kRows, kVectors>(left.from(first), depth, right, column + i,
                                                accumulate, out.from(first));
            }
        });
    }
}

// Dot products along each key, a few keys at a time. Their lanes are summed for many keys at once.
template <int kRows, typename Cache>
void score_rows(const Matrix queries, const Cache k, int count, const Matrix scores) {
    constexpr int kKeys = kRegisters / 8;
    Floats lanes[kRows][kLanes];
    for (int key = 0; key < count; key += kKeys) {
        Floats sums[kRows * kKeys];
        SAMOVAR_UNROLL
        for (Floats& sum : sums) sum = zeros();
        unsigned block = 0;
        do {
            SAMOVAR_UNROLL
            for (int i = 0; i < Cache::kBlock; i += kLanes) {
                Floats keys[kKeys];
                SAMOVAR_UNROLL
                for (int j = 0; j < kKeys; ++j) {
                    if (i == 0) k.prefetch(key + j, block * Cache::kBlock);
                    keys[j] = k.at(key + j, block, i);
                }
                SAMOVAR_UNROLL
                for (int r = 0; r < kRows; ++r) {
                    const Floats query = in_order(queries.at(r, block * Cache::kBlock + i));
                    SAMOVAR_UNROLL
                    for (int j = 0, at = r * kKeys; j < kKeys; ++j, ++at)
                        sums[at] = in_order(multiply_add(query, keys[j], sums[at]));
                }
            }
        } while (static_cast<int>(++block) * Cache::kBlock < k.width);
        SAMOVAR_UNROLL
        for (int i = 0; i < kRows * kKeys; ++i)
            lanes[i / kKeys][key % kLanes + i % kKeys] = sums[i];
        for (int r = 0; (key + kKeys) % kLanes == 0 && r < kRows; ++r)
            scores.put(r, key + kKeys - kLanes, totals(lanes[r]));
    }
}

// Gives [width][kTileKeys].
template <typename Cache>
void keys_to_columns(const Cache k, uint64_t visible, int keys, float* spare, Matrix out) {
    const Matrix copy{spare, k.width + kMostLanes};
    for (int first = 0; first < keys; first += kLanes) {
        k.copy(visible, first, first + kLanes, k.width, copy);
        for (int d = 0; d < k.width; d += 4) {
            Ints columns[4];
            transpose16({reinterpret_cast<char*>(spare + d), copy.stride * sizeof(float)}, columns);
            SAMOVAR_UNROLL
            for (int i = 0; i < 4; ++i) out.put(d + i, first, from_bits(columns[i]));
        }
    }
}

template <ggml_type kType>
void attend_to(const AttentionTile& tile) {
    const Cells<kType> k{tile.k}, v{tile.v};
    const int wider = (k.width > tile.output_stride ? k.width : tile.output_stride) + kPadFloats;
    float* const copy = tile.scratch;
    float* const spare = copy + wider * kTileKeys;
    const Matrix queries{tile.queries, k.width}, outputs{tile.outputs, tile.output_stride};
    const Matrix scores{spare + wider * kTileKeys, kTileKeys};

    // If the cells that are seen are the first, the scores of a few more do no harm: the mask
    // replaces them, whatever they are.
    int seen = kTileKeys;
    while (!(tile.visible >> (seen - 1))) --seen;
    const int scored = (seen + kLanes - 1) / kLanes * kLanes;
    if (tile.rows <= kDirectRows && !(tile.visible & (tile.visible + 1)) && scored <= tile.keys &&
        k.width % kPadFloats == 0 && v.width % kPadFloats == 0) {
        in_runs<4>(tile.rows, [&]<int kRows>(int first) {
            score_rows<kRows>(queries.from(first), k, scored, scores.from(first));
        });
        scores_to_weights(tile, scored, scores.data);
        return multiply<4>(tile.rows, scores, seen, v, v.width, true, outputs);
    }
    static_assert(kTileKeys == 2 * kPadFloats);
    const int keys = tile.visible >> kPadFloats ? kTileKeys : kPadFloats;
    // Rows that are a power of two apart would compete for the same lines of the cache.
    const Matrix columns{copy, kTileKeys}, values{copy, tile.output_stride + kMostLanes};
    keys_to_columns(k, tile.visible, keys, spare, columns);
    for (int d = 0; d < k.width; d += kDepthInCache) {
        multiply<6>(tile.rows, queries.from(0, d), lesser(kDepthInCache, k.width - d),
                    columns.from(d), keys, d > 0, scores);
    }
    scores_to_weights(tile, keys, scores.data);
    v.copy(tile.visible, 0, keys, tile.output_stride, values);
    multiply<6>(tile.rows, scores, keys, values, tile.output_stride, true, outputs);
}

void attend(const AttentionTile& tile) {
    if (tile.type == GGML_TYPE_F16) return attend_to<GGML_TYPE_F16>(tile);
    if (tile.type == GGML_TYPE_Q8_0) return attend_to<GGML_TYPE_Q8_0>(tile);
    attend_to<GGML_TYPE_Q4_0>(tile);
}

}  // namespace
}  // namespace samovar::kernels
