#include <algorithm>
#include <cstring>

#include "bench.h"

namespace {

enum class Masking { kNone, kCausal, kWindow, kHoles };

struct Case {
    int64_t key_width, value_width, cache_heads, sharing, tokens, keys;
    float scale, max_bias, soft_cap;
    Floats q, k, v, mask, sinks;  // [tokens or keys][heads][width]; the mask is [tokens][keys]

    int64_t heads() const { return cache_heads * sharing; }
};

Floats make_mask(Bench& bench, const Case& c, Masking masking) {
    Floats mask(c.tokens * c.keys, 0.0f);
    const int64_t used = bench.between(1, c.keys), window = bench.between(1, 100);
    for (int64_t i = 0; masking != Masking::kNone && i < std::ssize(mask); ++i) {
        const int64_t distance = used - c.tokens + i / c.keys - i % c.keys;
        const bool hidden =
            distance < 0 || (masking == Masking::kWindow && distance >= window) ||
            (masking == Masking::kHoles && (i % c.keys % 7 == 3 || !bench.between(0, 2)));
        mask[i] = hidden ? -INFINITY : c.max_bias > 0 ? -distance : 0;
    }
    return mask;
}

double slope(const Case& c, int64_t head) {
    if (c.max_bias == 0) return 1;
    const int first = 1 << static_cast<int>(std::log2(c.heads()));
    return head < first ? std::pow(std::pow(2, -c.max_bias / first), head + 1)
                        : std::pow(std::pow(2, -c.max_bias / 2 / first), 2 * (head - first) + 1);
}

std::vector<double> plain_attention(const Case& c, int64_t token, int64_t head) {
    const float* query = &c.q[(token * c.heads() + head) * c.key_width];
    std::vector<double> scores(c.keys, -INFINITY), output(c.value_width);
    for (int64_t key = 0; key < c.keys; ++key) {
        const float bias = c.mask[token * c.keys + key];
        if (bias == -INFINITY) continue;
        const float* row = &c.k[(key * c.cache_heads + head / c.sharing) * c.key_width];
        double score = 0;
        for (int64_t i = 0; i < c.key_width; ++i) score += double{query[i]} * row[i] * c.scale;
        if (c.soft_cap != 0) score = c.soft_cap * std::tanh(score / c.soft_cap);
        scores[key] = score + slope(c, head) * bias;
    }
    if (!c.sinks.empty()) scores.push_back(c.sinks[head]);
    const double max = std::ranges::max(scores);
    if (max == -INFINITY) return output;
    double sum = 0;
    for (double& score : scores) sum += score = std::exp(score - max);
    for (int64_t key = 0; key < c.keys; ++key) {
        const float* row = &c.v[(key * c.cache_heads + head / c.sharing) * c.value_width];
        for (int64_t i = 0; scores[key] && i < c.value_width; ++i) {
            output[i] += scores[key] / sum * row[i];
        }
    }
    return output;
}

// A cell that no token sees may hold anything.
void spoil_unseen(const Case& c, ggml_tensor* cache) {
    for (int64_t key = 0; key < c.keys; ++key) {
        bool seen = false;
        for (int64_t token = 0; token < c.tokens; ++token) {
            seen = seen || c.mask[token * c.keys + key] != -INFINITY;
        }
        if (!seen)
            std::memset(static_cast<char*>(cache->data) + key * cache->nb[2], 0xFF, cache->nb[2]);
    }
}

}  // namespace

double check_attention(unsigned seed, ggml_type type) {
    Bench bench(seed);
    Case c;
    const bool any_width = type == GGML_TYPE_F16;
    c.key_width =
        bench.one_of({32, 64, any_width ? 12 : 96, any_width ? 72 : 128, seed % 4 ? 64 : 256});
    c.value_width = bench.one_of<int64_t>({c.key_width, c.key_width, any_width ? 48 : 32});
    c.cache_heads = bench.between(1, 3);
    c.sharing = bench.one_of({1, 2, 3, 4, 7});
    c.tokens = bench.one_of({1, 1, 2, 3, 5, 17, 67});
    c.keys =
        c.tokens > 5 ? bench.one_of({1, 63, 130, 256}) : bench.one_of({31, 65, 512, 777, 2100});
    c.scale = bench.one_of({1.0f, 4.0f}) / std::sqrt(c.key_width);
    const auto masking =
        bench.one_of({Masking::kNone, Masking::kCausal, Masking::kWindow, Masking::kHoles});
    c.max_bias = masking == Masking::kNone ? 0 : bench.one_of({0, 0, 8});
    c.soft_cap = bench.one_of({0, 0, 2, 50});
    c.mask = make_mask(bench, c, masking);

    const auto tensor = [&](ggml_type kind, Shape shape, Floats& values) {
        values = bench.noise(shape[0] * shape[1] * shape[2]);
        return bench.tensor(kind, shape, values);
    };
    const auto by_head = [&](ggml_tensor* cells) {
        return ggml_permute(bench.context(), cells, 0, 2, 1, 3);
    };
    ggml_tensor* q = tensor(GGML_TYPE_F32, {c.key_width, c.heads(), c.tokens, 1}, c.q);
    ggml_tensor* k = tensor(type, {c.key_width, c.cache_heads, c.keys, 1}, c.k);
    ggml_tensor* v = tensor(type, {c.value_width, c.cache_heads, c.keys, 1}, c.v);
    ggml_tensor* mask = masking == Masking::kNone
                            ? nullptr
                            : bench.tensor(GGML_TYPE_F16, {c.keys, c.tokens, 1, 1}, c.mask);
    spoil_unseen(c, k);
    spoil_unseen(c, v);
    ggml_tensor* node = ggml_flash_attn_ext(bench.context(), by_head(q), by_head(k), by_head(v),
                                            mask, c.scale, c.max_bias, c.soft_cap);
    if (!bench.between(0, 2)) {
        ggml_flash_attn_ext_add_sinks(node, tensor(GGML_TYPE_F32, {c.heads(), 1, 1, 1}, c.sinks));
    }
    const Floats result = bench.compute(node, 1 + seed % 8);

    double worst = 0;
    for (int64_t row = 0; row < c.tokens * c.heads(); ++row) {
        const std::vector<double> plain = plain_attention(c, row / c.heads(), row % c.heads());
        for (int64_t i = 0; i < c.value_width; ++i) {
            worst = worse(worst, std::abs(result[row * c.value_width + i] - plain[i]) / 1e-4);
        }
    }
    return worst;
}
