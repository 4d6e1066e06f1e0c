// A tile of the cache is read once, for all the query rows that share it. Scores and outputs are
// two small matrix products, with a running softmax between them.
#include "simd.h"

namespace samovar::kernels::avx2 {
namespace {

// Up to this many rows, the cache is multiplied where it lies. More get a copy in floats first.
constexpr int kDirectRows = 8;

struct Floats {
    float* data;
    ptrdiff_t stride;

    __m256 load(int row, int column) const { return _mm256_load_ps(data + row * stride + column); }
    void store(int row, int column, __m256 values) const {
        _mm256_store_ps(data + row * stride + column, values);
    }
    template <int kVectors>
    void load_run(int row, int column, __m256* out) const {
        SAMOVAR_UNROLL
        for (int v = 0; v < kVectors; ++v) out[v] = in_order(load(row, column + 8 * v));
    }
    void prefetch(int, int) const {}
    Floats from(int row) const { return {data + row * stride, stride}; }
};

template <ggml_type kType>
struct Cells : CacheRows {
    static constexpr int kBlock = 32;
    static constexpr size_t kBlockBytes = kType == GGML_TYPE_F16    ? 64
                                          : kType == GGML_TYPE_Q8_0 ? 34
                                                                    : 18;

    __m256 load(int key, int column) const { return load(key, column / kBlock, column % kBlock); }

    __m256 load(int key, unsigned block, unsigned i) const {
        const char* at = data + key * stride + block * kBlockBytes;
        if (kType == GGML_TYPE_F16) return _mm256_cvtph_ps(load16(at + 2 * i));
        __m128i bytes = load8(at + 2 + (kType == GGML_TYPE_Q8_0 ? i : i % 16));
        if (kType == GGML_TYPE_Q4_0) {
            bytes = _mm_and_si128(_mm_srli_epi16(bytes, i / 16 * 4), _mm_set1_epi8(15));
            bytes = _mm_sub_epi8(bytes, _mm_set1_epi8(8));
        }
        return _mm256_mul_ps(half_everywhere(at), _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(bytes)));
    }

    // It must lie within one block.
    template <int kVectors>
    void load_run(int key, unsigned column, __m256* out) const {
        const unsigned begin = column % kBlock & ~(8 * kVectors - 1);
        SAMOVAR_UNROLL
        for (int v = 0; v < kVectors; ++v) out[v] = load(key, column / kBlock, begin + 8 * v);
    }

    // The same place in the rows that come next.
    void prefetch(int key, unsigned column) const {
        prefetch_at<_MM_HINT_T1>(data, ahead + key * ahead_stride + column * kBlockBytes / kBlock);
    }

    // A cell that no row sees may hold anything, so it becomes zeros.
    void copy(uint64_t visible, int begin, int end, const Floats out) const {
        const Cells cells = *this;  // or each store would make the compiler read the fields again
        for (int key = begin; key < end; ++key) {
            int column = 0;
            if (visible >> key & 1) {
                for (; column + kBlock <= cells.width; column += kBlock) {
                    __m256 values[4];
                    cells.prefetch(key, column);
                    cells.load_run<4>(key, column, values);
                    SAMOVAR_UNROLL
                    for (int i = 0; i < 4; ++i) out.store(key - begin, column + 8 * i, values[i]);
                }
                for (; column < cells.width; column += 8)
                    out.store(key - begin, column, cells.load(key, column));
            }
            for (; column < out.stride; column += 8)
                out.store(key - begin, column, _mm256_setzero_ps());
        }
    }
};

// Calls step<kRows>(first) over all rows, at most kMost at a time.
template <int kMost, typename Step>
SAMOVAR_INLINE void for_rows(int rows, Step step, int first = 0) {
    for (; rows - first >= kMost; first += kMost) step.template operator()<kMost>(first);
    if constexpr (kMost > 1) {
        if (first < rows) for_rows<kMost - 1>(rows, step, first);
    }
}

// out (+)= left * right, where right is [depth][width].
template <int kRows, bool kAccumulate, typename Right>
void multiply_rows(const Floats left, int depth, const Right right, int width, const Floats out) {
    constexpr int kVectors = kRows <= 3 ? 4 : 2;  // as many sums as hide the latency
    for (int column = 0; column < width; column += 8 * kVectors) {
        __m256 sums[kRows * kVectors];
        SAMOVAR_UNROLL
        for (int i = 0; i < kRows * kVectors; ++i) {
            sums[i] = kAccumulate ? out.load(i / kVectors, column + i % kVectors * 8)
                                  : _mm256_setzero_ps();
        }
        for (int d = 0; d < depth; ++d) {
            right.prefetch(d, column);
            __m256 line[kVectors];
            right.template load_run<kVectors>(d, column, line);
            SAMOVAR_UNROLL
            for (int r = 0; r < kRows; ++r) {
                const __m256 factor = _mm256_set1_ps(left.data[r * left.stride + d]);
                SAMOVAR_UNROLL
                for (int v = 0; v < kVectors; ++v) {
                    __m256& sum = sums[r * kVectors + v];
                    sum = in_order(_mm256_fmadd_ps(factor, line[v], sum));
                }
            }
        }
        SAMOVAR_UNROLL
        for (int i = 0; i < kRows * kVectors; ++i)
            out.store(i / kVectors, column + i % kVectors * 8, sums[i]);
    }
}

template <int kMostRows, bool kAccumulate, typename Right>
void multiply(int rows, Floats left, int depth, const Right& right, int width, Floats out) {
    for_rows<kMostRows>(rows, [&]<int kRows>(int first) {
        multiply_rows<kRows, kAccumulate>(left.from(first), depth, right, width, out.from(first));
    });
}

// Dot products along each key, two keys at a time. Their lanes are summed for eight keys at once.
template <int kRows, typename Cache>
void score_rows(const Floats queries, const Cache k, const Floats scores) {
    __m256 lanes[kRows][kTileKeys];
    for (int key = 0; key < kTileKeys; key += 2) {
        __m256 sums[kRows][2] = {};
        for (int column = 0; column < k.width; column += Cache::kBlock) {
            k.prefetch(key, column);
            k.prefetch(key + 1, column);
            SAMOVAR_UNROLL
            for (int half = 0; half < Cache::kBlock; half += 16) {
                __m256 keys[2][2];
                k.template load_run<2>(key, column + half, keys[0]);
                k.template load_run<2>(key + 1, column + half, keys[1]);
                SAMOVAR_UNROLL
                for (int i = 0; i < 2 * kRows; ++i) {
                    const int r = i % kRows, v = i / kRows;
                    const __m256 query = in_order(queries.load(r, column + half + 8 * v));
                    sums[r][0] = in_order(_mm256_fmadd_ps(query, keys[0][v], sums[r][0]));
                    sums[r][1] = in_order(_mm256_fmadd_ps(query, keys[1][v], sums[r][1]));
                }
            }
        }
        SAMOVAR_UNROLL
        for (int i = 0; i < 2 * kRows; ++i) lanes[i / 2][key + i % 2] = sums[i / 2][i % 2];
    }
    for (int r = 0; r < kRows; ++r) {
        for (int key = 0; key < kTileKeys; key += 8) scores.store(r, key, totals(lanes[r] + key));
    }
}

// Gives [width][kTileKeys].
template <typename Cache>
void keys_to_columns(const Cache k, uint64_t visible, int keys, float* spare, Floats out) {
    const char* rows[8];
    for (int r = 0; r < 8; ++r) rows[r] = reinterpret_cast<const char*>(spare + r * k.width);
    for (int first = 0; first < keys; first += 8) {
        k.copy(visible, first, first + 8, {spare, k.width});
        for (int d = 0; d < k.width; d += 4) {
            __m256i columns[4];
            transpose(rows, d * sizeof(float), columns);
            SAMOVAR_UNROLL
            for (int i = 0; i < 4; ++i) out.store(d + i, first, _mm256_castsi256_ps(columns[i]));
        }
    }
}

template <ggml_type kType>
void attend_to(const AttentionTile& tile) {
    const Cells<kType> k{tile.k}, v{tile.v};
    const int wider = k.width > tile.output_stride ? k.width : tile.output_stride;
    float* const copy = tile.scratch;
    float* const spare = copy + wider * kTileKeys;
    const Floats queries{tile.queries, k.width}, outputs{tile.outputs, tile.output_stride};
    const Floats scores{spare + wider * kTileKeys, kTileKeys};

    const bool whole = !~tile.visible && k.width % kPadFloats == 0 && v.width % kPadFloats == 0;
    if (whole && tile.rows <= kDirectRows) {
        for_rows<4>(tile.rows, [&]<int kRows>(int first) {
            score_rows<kRows>(queries.from(first), k, scores.from(first));
        });
        scores_to_weights(tile, kTileKeys, scores.data);
        return multiply<4, true>(tile.rows, scores, kTileKeys, v, v.width, outputs);
    }
    static_assert(kTileKeys == 2 * kPadFloats);
    const int keys = tile.visible >> kPadFloats ? kTileKeys : kPadFloats;
    const Floats columns{copy, kTileKeys}, values{copy, tile.output_stride};
    keys_to_columns(k, tile.visible, keys, spare, columns);
    multiply<6, false>(tile.rows, queries, k.width, columns, keys, scores);
    scores_to_weights(tile, keys, scores.data);
    v.copy(tile.visible, 0, keys, values);
    multiply<6, true>(tile.rows, scores, keys, values, tile.output_stride, outputs);
}

}  // namespace

void attend(const AttentionTile& tile) {
    if (tile.type == GGML_TYPE_F16) return attend_to<GGML_TYPE_F16>(tile);
    if (tile.type == GGML_TYPE_Q8_0) return attend_to<GGML_TYPE_Q8_0>(tile);
    attend_to<GGML_TYPE_Q4_0>(tile);
}

}  // namespace samovar::kernels::avx2
