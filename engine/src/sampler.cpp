#include "sampler.h"

#include <algorithm>
#include <sstream>

#include "shortlist.h"

namespace samovar {
namespace {

common_params_sampling recommended_by(const Model& model) {
    common_params_sampling params;
    const auto text = [&](llama_model_meta_key key) {
        return model.metadata(llama_model_meta_key_str(key));
    };
    // A value that no sampler takes is passed over.
    const auto read = [&]<typename T>(llama_model_meta_key key, T& field, double least,
                                      double most) {
        double value = 0;
        const bool is_number = bool(std::istringstream(text(key).value_or("")) >> value);
        if (is_number && least <= value && value <= most) field = static_cast<T>(value);
    };
    constexpr double kLarge = 1e6;
    read(LLAMA_MODEL_META_KEY_SAMPLING_TEMP, params.temp, 0, kLarge);
    read(LLAMA_MODEL_META_KEY_SAMPLING_TOP_K, params.top_k, -1, kLarge);
    read(LLAMA_MODEL_META_KEY_SAMPLING_TOP_P, params.top_p, 0, 1);
    read(LLAMA_MODEL_META_KEY_SAMPLING_MIN_P, params.min_p, 0, 1);
    read(LLAMA_MODEL_META_KEY_SAMPLING_XTC_PROBABILITY, params.xtc_probability, 0, 1);
    read(LLAMA_MODEL_META_KEY_SAMPLING_XTC_THRESHOLD, params.xtc_threshold, 0, 1);
    read(LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_LAST_N, params.penalty_last_n, 0, kLarge);
    read(LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_REPEAT, params.penalty_repeat, 0.01, 100);
    read(LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT, params.mirostat, 0, 2);
    read(LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_TAU, params.mirostat_tau, 0, 100);
    read(LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_ETA, params.mirostat_eta, 0, 1);
    if (const auto order = text(LLAMA_MODEL_META_KEY_SAMPLING_SEQUENCE)) {
        const auto named = common_sampler_types_from_names(string_split<std::string>(*order, ';'));
        if (!named.empty()) params.samplers = named;
    }
    return params;
}

// A file's own order of samplers, or its Mirostat, must not leave out what was chosen.
void make_room_for(const SamplingChoices& choices, common_params_sampling& params) {
    const std::pair<bool, common_sampler_type> chosen[] = {
        {choices.repeat_penalty.has_value(), COMMON_SAMPLER_TYPE_PENALTIES},
        {choices.top_k.has_value(), COMMON_SAMPLER_TYPE_TOP_K},
        {choices.top_p.has_value(), COMMON_SAMPLER_TYPE_TOP_P},
        {choices.min_p.has_value(), COMMON_SAMPLER_TYPE_MIN_P},
        {choices.temperature.has_value(), COMMON_SAMPLER_TYPE_TEMPERATURE}};
    for (const auto& [is_chosen, type] : chosen) {
        if (!is_chosen) continue;
        if (type != COMMON_SAMPLER_TYPE_TEMPERATURE) params.mirostat = 0;
        if (!std::ranges::count(params.samplers, type)) params.samplers.push_back(type);
    }
}

void hold_to_grammar(const Model& model, const common_chat_params& prompt,
                     common_params_sampling& params) {
    params.grammar = {COMMON_GRAMMAR_TYPE_TOOL_CALLS, prompt.grammar};
    params.grammar_lazy = prompt.grammar_lazy;
    params.generation_prompt = prompt.generation_prompt;
    common_sampling_add_preserved_tokens(params, model.vocab(), prompt.preserved_tokens);
    common_sampling_add_grammar_triggers(params, model.vocab(), prompt.grammar_triggers);
    // With these, a call that the model only thinks about does not start the grammar.
    params.reasoning_budget_start = model.tokenize(prompt.thinking_start_tag);
    for (const std::string& tag : prompt.thinking_end_tags) {
        params.reasoning_budget_end.push_back(model.tokenize(tag));
    }
}

}  // namespace

Sampler::Sampler(std::shared_ptr<const Model> model, const SamplingChoices& choices,
                 const Tokens& history, const Tokens& begun, const common_chat_params* prompt)
    : model_(std::move(model)),
      presence_penalty_(choices.presence_penalty.value_or(0)),
      frequency_penalty_(choices.frequency_penalty) {
    common_params_sampling params = recommended_by(*model_);
    params.temp = choices.temperature.value_or(params.temp);
    if (params.temp < 1e-6f) params.temp = 0;  // dividing by it would overflow
    params.top_k = choices.top_k.value_or(params.top_k);
    params.top_p = choices.top_p.value_or(params.top_p);
    params.min_p = choices.min_p.value_or(params.min_p);
    params.penalty_repeat = choices.repeat_penalty.value_or(params.penalty_repeat);
    params.seed = choices.seed.value_or(params.seed);
    make_room_for(choices, params);
    const bool has_grammar = prompt && !prompt->grammar.empty();
    try {
        if (has_grammar) hold_to_grammar(*model_, *prompt, params);
        sampler_.reset(common_sampler_init(model_->get(), params));
    } catch (const std::exception& error) {
        if (has_grammar) throw GrammarError(error.what());
        throw EngineError(error.what());
    }
    if (!sampler_) throw EngineError("the sampling settings are not valid");
    shortlist_size_ = shortlist_size(params, model_->vocab());
    const bool is_greedy = params.temp == 0 && params.xtc_probability == 0;
    best_ = shortlist_size_ && is_greedy ? shortlist_size_ - params.top_k + 1 : shortlist_size_;
    if (model_->isa() && WholeDraw::serves(params, model_->vocab())) {
        whole_draw_.emplace(*model_->isa()->floats, params.temp,
                            common_sampler_get_seed(sampler_.get()));
    }
    for (const llama_token token : history) common_sampler_accept(sampler_.get(), token, false);
    for (const llama_token token : begun) accept(token);
}

void Sampler::accept(llama_token token) {
    ++counts_[token];
    try {
        common_sampler_accept(sampler_.get(), token, true);
    } catch (const std::runtime_error&) {
        // llama.cpp's own words would quote the reply.
        throw GrammarError("the model has no token that it allows");
    }
}

int Sampler::best() const {
    if (!best_ || whole_draw_ || presence_penalty_ < 0 || frequency_penalty_ < 0) return 0;
    // Each token that is penalized may make room for another.
    const bool penalizes = presence_penalty_ || frequency_penalty_;
    const int count = best_ + (penalizes ? static_cast<int>(counts_.size()) : 0);
    constexpr int kMostWorthScreening = 256;
    return count <= kMostWorthScreening ? count : 0;
}

llama_token Sampler::choose(const Context& context, int index, bool plainly) {
    if (whole_draw_ && !plainly) {
        candidates_ = 0;
        return whole_draw_->from(context.logits(index));
    }
    if (plainly || !shortlist_size_) {
        candidates_ = llama_vocab_n_tokens(model_->vocab());
        return common_sampler_sample(sampler_.get(), context.get(), index);
    }
    std::vector<llama_token_data> listed = shortlist(context.logits(index), shortlist_size_);
    candidates_ = listed.size();
    llama_token_data_array array{listed.data(), listed.size(), -1, false};
    llama_sampler_apply(common_sampler_get(sampler_.get()), &array);
    return array.data[array.selected].id;
}

llama_token Sampler::sample(const Context& context, int index, bool plainly) {
    // The logits are changed in place, and put back for whoever reads them next.
    std::vector<std::pair<float*, float>> changed;
    const bool penalizes = presence_penalty_ || frequency_penalty_;
    if (float* logits = penalizes ? llama_get_logits_ith(context.get(), index) : nullptr) {
        for (const auto& [seen, count] : counts_) {
            changed.emplace_back(logits + seen, logits[seen]);
            logits[seen] -= presence_penalty_ + frequency_penalty_ * static_cast<float>(count);
        }
    }
    const llama_token token = choose(context, index, plainly);
    for (const auto& [logit, value] : changed) *logit = value;
    accept(token);
    return token;
}

}  // namespace samovar
