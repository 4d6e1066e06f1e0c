#include "whole_draw.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace samovar {
namespace {

constexpr size_t kBlock = 256;

// The item in which a share of the whole weight ends, and the share of that item.
std::pair<size_t, double> locate(std::vector<double> weights, double share) {
    std::partial_sum(weights.begin(), weights.end(), weights.begin());
    const double wanted = share * weights.back();
    const auto found = std::lower_bound(weights.begin(), weights.end() - 1, wanted);
    const double before = found == weights.begin() ? 0 : found[-1];
    return {found - weights.begin(), (wanted - before) / (*found - before)};
}

}  // namespace

bool WholeDraw::serves(const common_params_sampling& params, const llama_vocab* vocab) {
    int suppressed = 0;
    llama_vocab_get_suppress_tokens(vocab, &suppressed);
    const bool keeps_all = params.top_k <= 0 && params.top_p >= 1 && params.min_p <= 0 &&
                           params.xtc_probability <= 0 && !suppressed;
    return keeps_all && params.temp > 0 && params.penalty_repeat == 1 && !params.mirostat &&
           params.samplers == common_params_sampling().samplers &&
           common_grammar_value(params.grammar).empty();
}

// First a block of tokens is drawn, and then a token in it.
llama_token WholeDraw::from(std::span<const float> logits) {
    const auto block = [&](size_t index) {
        return logits.subspan(index * kBlock, std::min(kBlock, logits.size() - index * kBlock));
    };
    std::vector<kernels::Softmax> blocks((logits.size() + kBlock - 1) / kBlock);
    for (size_t i = 0; i < blocks.size(); ++i) {
        float padded[kBlock];
        std::fill(std::ranges::copy(block(i), padded).out, std::end(padded), -INFINITY);
        blocks[i] = kernels_->softmax_of(padded, kBlock, factor_);
    }
    const float top = std::ranges::max(blocks, {}, &kernels::Softmax::max).max;
    const auto weight = [&](float logit) { return std::exp(double{logit - top} * factor_); };
    std::vector<double> weights;
    for (const auto& [max, sum] : blocks) weights.push_back(sum * weight(max));
    const auto [index, share] = locate(weights, std::uniform_real_distribution<>()(chance_));
    weights.clear();
    std::ranges::transform(block(index), std::back_inserter(weights), weight);
    return static_cast<llama_token>(index * kBlock + locate(weights, share).first);
}

}  // namespace samovar
