#include "sequence.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace samovar {

std::string read_sequence(llama_context* context, llama_seq_id sequence,
                          llama_state_seq_flags flags) {
    std::string blob(llama_state_seq_get_size_ext(context, sequence, flags), '\0');
    auto* data = reinterpret_cast<uint8_t*>(blob.data());
    if (llama_state_seq_get_data_ext(context, data, blob.size(), sequence, flags) != blob.size()) {
        blob.clear();
    }
    return blob;
}

bool write_sequence(llama_context* context, Bytes state, llama_seq_id sequence,
                    llama_state_seq_flags flags) {
    return !state.empty() && llama_state_seq_set_data_ext(context, state.data(), state.size(),
                                                          sequence, flags) == state.size();
}

void adopt_scratch(llama_context* context) {
    llama_memory_seq_cp(llama_get_memory(context), kScratch, kLive, -1, -1);
    llama_memory_seq_rm(llama_get_memory(context), kScratch, -1, -1);
}

bool append_segment(llama_context* context, Bytes segment) {
    if (!write_sequence(context, segment, kScratch, kWhole)) return false;
    adopt_scratch(context);
    return true;
}

Guess likeliest(llama_context* context) {
    const float* row = llama_get_logits_ith(context, -1);
    if (!row) throw std::logic_error("the last batch asked for no logits");
    const std::span logits(row,
                           llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context))));
    const auto best = std::ranges::max_element(logits);
    constexpr float kNegligible = 10;
    float sum = 0;
    for (const float logit : logits) {
        if (logit > *best - kNegligible) sum += std::exp(logit - *best);
    }
    return {static_cast<llama_token>(best - logits.begin()), sum >= 1 ? 1 / sum : 0};
}

}  // namespace samovar
