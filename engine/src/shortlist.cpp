#include "shortlist.h"

#include <algorithm>
#include <functional>
#include <queue>

namespace samovar {

int shortlist_size(const common_params_sampling& params, const llama_vocab* vocab) {
    constexpr int kMostTopK = 128;  // beyond it, llama.cpp searches in another way
    constexpr int kMostLowered = 256;
    if (!common_grammar_value(params.grammar).empty() || params.mirostat) return 0;
    if (params.top_k < 1 || params.top_k > kMostTopK || params.penalty_repeat < 1) return 0;
    const auto first = std::ranges::find_if(params.samplers, [](common_sampler_type type) {
        // Samovar never turns the last two on.
        return type != COMMON_SAMPLER_TYPE_PENALTIES && type != COMMON_SAMPLER_TYPE_DRY &&
               type != COMMON_SAMPLER_TYPE_TOP_N_SIGMA;
    });
    if (first == params.samplers.end() || *first != COMMON_SAMPLER_TYPE_TOP_K) return 0;
    // Each token that is suppressed or penalized first may make room for another.
    int lowered = 0;
    llama_vocab_get_suppress_tokens(vocab, &lowered);
    if (params.penalty_repeat > 1) lowered += params.penalty_last_n;
    return lowered > kMostLowered ? 0 : params.top_k + lowered;
}

std::vector<llama_token_data> shortlist(std::span<const float> logits, int size) {
    constexpr llama_token kBlock = 32;
    const auto count = static_cast<llama_token>(logits.size());
    std::vector<llama_token_data> listed;
    std::priority_queue<float, std::vector<float>, std::greater<>> best;
    const auto list = [&](llama_token token) {
        listed.push_back({token, logits[token], 0});
        best.push(logits[token]);
    };
    llama_token token = 0;
    while (token < std::min(size, count)) list(token++);
    while (token < count) {
        const llama_token end = std::min(token + kBlock, count);
        int above = 0;  // counted with no branch, so that the compiler uses vectors
        for (const float least = best.top(); const float logit : logits.subspan(token, end - token))
            above += logit > least;
        for (; above && token < end; ++token) {
            if (logits[token] > best.top()) best.pop(), list(token);
        }
        token = end;
    }
    return listed;
}

}  // namespace samovar
