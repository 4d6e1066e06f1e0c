#include "attention.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace samovar::kernels {
namespace {

constexpr int kMostRows = 192;  // in a tile: enough that converting the cache costs little
// With fewer rows, reading the cache is the cost, so a task reads the whole of each cell.
constexpr int kFewRows = 16;
constexpr int64_t kFewestKeysInSplit = 256;

// A task takes some tokens, some heads of the cache, and a range of keys. Where the keys are split,
// a second phase merges the parts.
class Attention final : public Operation {
  public:
    Attention(const Isa& isa, const ggml_tensor& node, int threads)
        : kernels_(*isa.floats),
          node_(node),
          q_(*node.src[0]),
          k_(*node.src[1]),
          v_(*node.src[2]),
          mask_(node.src[3]),
          threads_(threads),
          sharing_(static_cast<int>(q_.ne[2] / k_.ne[2])),
          output_stride_(static_cast<int>(round_up(v_.ne[0], kPadFloats))),
          token_blocks_(divide_up(q_.ne[1], kMostRows / sharing_)),
          tokens_(divide_up(q_.ne[1], token_blocks_)),
          attending_(threads),
          merging_(threads) {
        const auto* params = reinterpret_cast<const float*>(node.op_params);
        max_bias_ = params[1];
        soft_cap_ = params[2];
        scale_ = soft_cap_ != 0 ? params[0] / soft_cap_ : params[0];
        const int64_t most_splits = k_.ne[1] / kFewestKeysInSplit;
        heads_ = tokens_ * sharing_ <= kFewRows && most_splits >= threads ? k_.ne[2] : 1;
        int64_t wanted = divide_up(threads > 1 ? kTasksPerThread * threads : 1, blocks());
        if (wanted > 1) wanted = round_up(wanted, threads / std::gcd(threads, blocks()));
        splits_ = std::max<int64_t>(1, std::min(wanted, most_splits));
    }

    int phases() const override { return splits_ > 1 ? 2 : 1; }

    size_t scratch_bytes() const override {
        const int64_t parts = splits_ > 1 ? splits_ * blocks() : threads_;
        return (threads_ * thread_floats() + parts * part_floats()) * sizeof(float);
    }

    void rewind() override { attending_.rewind(), merging_.rewind(); }

    void run(int phase, int thread, char* scratch) override {
        float* own = reinterpret_cast<float*>(scratch) + thread * thread_floats();
        float* parts = reinterpret_cast<float*>(scratch) + threads_ * thread_floats();
        if (phase == 1) {
            // One block may be all there is, so threads take its heads.
            return merging_.run(blocks() * heads_, 1, thread, [&](int64_t task) {
                const int64_t index = task / heads_;
                finish(block(index), task % heads_, parts + index * splits_ * part_floats());
            });
        }
        attending_.run(blocks() * splits_, 1, thread, [&](int64_t task) {
            const Block taken = block(task / splits_);
            float* part = parts + (splits_ > 1 ? task : thread) * part_floats();
            attend(taken, task % splits_, own, part);
            for (int64_t head = 0; splits_ == 1 && head < heads_; ++head) finish(taken, head, part);
        });
    }

  private:
    // For each head of the cache, its rows are [tokens][sharing_].
    struct Block {
        int64_t stream, first_head, first_token;
        int rows;
    };

    int64_t blocks() const { return q_.ne[3] * (k_.ne[2] / heads_) * token_blocks_; }
    int64_t most_rows() const { return heads_ * tokens_ * sharing_; }
    int64_t query_floats() const { return round_up(most_rows() * k_.ne[0], kPadFloats); }
    int64_t thread_floats() const {
        const int64_t wider = std::max<int64_t>(k_.ne[0], output_stride_);
        return query_floats() + (tokens_ * sharing_ + 2 * (wider + kPadFloats)) * kTileKeys;
    }
    // A part holds its rows' outputs, and then their softmaxes.
    int64_t part_floats() const { return round_up(most_rows() * (output_stride_ + 2), kPadFloats); }
    Softmax* softmaxes(float* part) const {
        return reinterpret_cast<Softmax*>(part + most_rows() * output_stride_);
    }

    Block block(int64_t index) const {
        // Later tokens see more keys, so they go first, and the short tasks fill in at the end.
        const int64_t first = (token_blocks_ - 1 - index % token_blocks_) * tokens_;
        const int64_t head = index / token_blocks_ * heads_;
        const int64_t tokens = std::clamp<int64_t>(q_.ne[1] - first, 0, tokens_);
        return {head / k_.ne[2], head % k_.ne[2], first, static_cast<int>(tokens * sharing_)};
    }

    int64_t query_head(const Block& block, int64_t head, int row) const {
        return (block.first_head + head) * sharing_ + row % sharing_;
    }

    // ALiBi's slopes: a geometric series, and one at half its rate for heads past a power of two.
    float slope(int64_t head) const {
        if (max_bias_ <= 0) return 1;
        const auto first = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(q_.ne[2])));
        const float steps = head < first ? head + 1.0f : head - first + 0.5f;
        return std::exp2(-max_bias_ * steps / first);
    }

    CacheRows cache_rows(const ggml_tensor& cache, const Block& block, int64_t head,
                         int64_t key) const {
        const int64_t stream = block.stream / (q_.ne[3] / cache.ne[3]);
        CacheRows rows{element(cache, key, block.first_head + head, stream), cache.nb[1],
                       static_cast<int>(cache.ne[0]), kTileKeys * cache.nb[1], cache.nb[1]};
        if (heads_ * cache.nb[2] == cache.nb[1]) {
            // The next tile is wanted whole, so the heads take turns to ask for it in order.
            rows.ahead += head * (kTileKeys - 1) * cache.nb[2];
            rows.ahead_stride = cache.nb[2];
        }
        return rows;
    }

    void begin(const Block& block, float* queries, float* part) const {
        for (int64_t head = 0; head < heads_; ++head) {
            for (int row = 0; row < block.rows; ++row) {
                const float* query = element<float>(q_, block.first_token + row / sharing_,
                                                    query_head(block, head, row), block.stream);
                queries = std::transform(query, query + k_.ne[0], queries,
                                         [scale = scale_](float value) { return value * scale; });
            }
        }
        std::fill_n(part, heads_ * block.rows * output_stride_, 0.0f);
        std::fill_n(softmaxes(part), heads_ * block.rows, Softmax{-INFINITY, 0});
    }

    void attend(const Block& block, int64_t split, float* own, float* part) const {
        begin(block, own, part);
        const ggml_fp16_t* mask[kMostRows];
        float slopes[kMostRows];
        AttentionTile tile{};
        tile.rows = block.rows;
        tile.type = k_.type;
        tile.mask = mask;
        tile.slopes = slopes;
        tile.soft_cap = soft_cap_;
        tile.output_stride = output_stride_;
        tile.scratch = own + query_floats();
        const int64_t tiles = divide_up(k_.ne[1], kTileKeys);
        for (int64_t i = tiles * split / splits_; i < tiles * (split + 1) / splits_; ++i) {
            const int64_t key = i * kTileKeys;
            tile.keys = static_cast<int>(std::min<int64_t>(kTileKeys, k_.ne[1] - key));
            tile.visible = 0;
            tile.plain = true;
            for (int row = 0; row < block.rows; row += sharing_) {
                const ggml_fp16_t* line = mask_row(block, row, key);
                if (line || row == 0) kernels_.scan_mask(line, tile.keys, tile.visible, tile.plain);
                std::fill_n(mask + row, sharing_, line);
            }
            for (int64_t head = 0; tile.visible && head < heads_; ++head) {
                for (int row = 0; (!tile.plain || soft_cap_ != 0) && row < block.rows; ++row) {
                    slopes[row] = row < sharing_ ? slope(query_head(block, head, row))
                                                 : slopes[row - sharing_];
                }
                tile.queries = own + head * block.rows * k_.ne[0];
                tile.k = cache_rows(k_, block, head, key);
                tile.v = cache_rows(v_, block, head, key);
                tile.softmax = softmaxes(part) + head * block.rows;
                tile.outputs = part + head * block.rows * output_stride_;
                kernels_.attend(tile);
            }
        }
    }

    const ggml_fp16_t* mask_row(const Block& block, int row, int64_t key) const {
        if (!mask_) return nullptr;
        const int64_t token = block.first_token + row / sharing_;
        return element<ggml_fp16_t>(*mask_, token, 0, block.stream % mask_->ne[3]) + key;
    }

    void finish(const Block& block, int64_t head, float* parts) const {
        const auto* sinks = node_.src[4] ? static_cast<const float*>(node_.src[4]->data) : nullptr;
        for (int row = 0; row < block.rows; ++row) {
            const int64_t at = head * block.rows + row, own_head = query_head(block, head, row);
            const auto softmax = [&](int64_t split) {
                return softmaxes(parts + split * part_floats())[at];
            };
            // A sink is one more score, whose value is zero.
            const float sink = sinks ? sinks[own_head] : -INFINITY;
            float max = sink;
            for (int64_t split = 0; split < splits_; ++split)
                max = std::max(max, softmax(split).max);
            float* output =
                element<float>(node_, own_head, block.first_token + row / sharing_, block.stream);
            std::fill_n(output, v_.ne[0], 0.0f);
            if (max == -INFINITY) continue;
            float sum = std::exp(sink - max);
            for (int64_t split = 0; split < splits_; ++split) {
                sum += softmax(split).sum * std::exp(softmax(split).max - max);
            }
            for (int64_t split = 0; split < splits_; ++split) {
                const float share = std::exp(softmax(split).max - max) / sum;
                const float* values = parts + split * part_floats() + at * output_stride_;
                for (int64_t i = 0, width = v_.ne[0]; i < width; ++i)
                    output[i] += share * values[i];
            }
        }
    }

    const FloatKernels& kernels_;
    const ggml_tensor &node_, &q_, &k_, &v_;
    const ggml_tensor* mask_;
    int threads_;
    int sharing_;  // query heads for each head of the cache
    int output_stride_;
    int64_t token_blocks_, tokens_, heads_, splits_;
    float scale_, max_bias_, soft_cap_;
    Tasks attending_, merging_;
};

bool covers_cache(const ggml_tensor& cache) {
    const ggml_type type = cache.type;
    return (type == GGML_TYPE_F16 || type == GGML_TYPE_Q8_0 || type == GGML_TYPE_Q4_0) &&
           has_plain_rows(cache, type) && cache.ne[0] % 4 == 0;
}

}  // namespace

bool covers_attention(const ggml_tensor& node) {
    if (node.op != GGML_OP_FLASH_ATTN_EXT) return false;
    const ggml_tensor &q = *node.src[0], &k = *node.src[1], &v = *node.src[2];
    const ggml_tensor *mask = node.src[3], *chosen_cells = node.src[5];
    return has_plain_rows(q, GGML_TYPE_F32) && covers_cache(k) && covers_cache(v) &&
           k.type == v.type && k.ne[2] == v.ne[2] && q.ne[2] / k.ne[2] <= kMostRows &&
           !chosen_cells && (!mask || (has_plain_rows(*mask, GGML_TYPE_F16) && mask->ne[2] == 1));
}

std::unique_ptr<Operation> plan_attention(const Isa& isa, const ggml_tensor& node, int threads) {
    return std::make_unique<Attention>(isa, node, threads);
}

}  // namespace samovar::kernels
