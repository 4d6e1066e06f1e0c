#include "sampler.h"

#include <sstream>

namespace samovar {
namespace {

common_params_sampling recommended_by(const Model& model) {
    common_params_sampling params;
    const auto text = [&](llama_model_meta_key key) {
        return model.metadata(llama_model_meta_key_str(key));
    };
    const auto read = [&]<typename T>(llama_model_meta_key key, T& field) {
        if (T value; std::istringstream(text(key).value_or("")) >> value) field = value;
    };
    read(LLAMA_MODEL_META_KEY_SAMPLING_TEMP, params.temp);
    read(LLAMA_MODEL_META_KEY_SAMPLING_TOP_K, params.top_k);
    read(LLAMA_MODEL_META_KEY_SAMPLING_TOP_P, params.top_p);
    read(LLAMA_MODEL_META_KEY_SAMPLING_MIN_P, params.min_p);
    read(LLAMA_MODEL_META_KEY_SAMPLING_XTC_PROBABILITY, params.xtc_probability);
    read(LLAMA_MODEL_META_KEY_SAMPLING_XTC_THRESHOLD, params.xtc_threshold);
    read(LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_LAST_N, params.penalty_last_n);
    read(LLAMA_MODEL_META_KEY_SAMPLING_PENALTY_REPEAT, params.penalty_repeat);
    read(LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT, params.mirostat);
    read(LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_TAU, params.mirostat_tau);
    read(LLAMA_MODEL_META_KEY_SAMPLING_MIROSTAT_ETA, params.mirostat_eta);
    if (const auto order = text(LLAMA_MODEL_META_KEY_SAMPLING_SEQUENCE)) {
        params.samplers = common_sampler_types_from_names(string_split<std::string>(*order, ';'));
    }
    return params;
}

}  // namespace

Sampler::Sampler(std::shared_ptr<const Model> model, const SamplingChoices& choices,
                 const Tokens& history)
    : model_(std::move(model)) {
    common_params_sampling params = recommended_by(*model_);
    params.temp = choices.temperature.value_or(params.temp);
    params.top_k = choices.top_k.value_or(params.top_k);
    params.top_p = choices.top_p.value_or(params.top_p);
    params.min_p = choices.min_p.value_or(params.min_p);
    params.penalty_repeat = choices.repeat_penalty.value_or(params.penalty_repeat);
    params.seed = choices.seed.value_or(params.seed);
    try {
        sampler_.reset(common_sampler_init(model_->get(), params));
    } catch (const std::exception& error) {
        throw EngineError(error.what());
    }
    if (!sampler_) throw EngineError("the sampling settings are not valid");
    for (const llama_token token : history) common_sampler_accept(sampler_.get(), token, false);
}

llama_token Sampler::sample(const Context& context, int index) {
    const llama_token token = common_sampler_sample(sampler_.get(), context.get(), index);
    common_sampler_accept(sampler_.get(), token, true);
    return token;
}

}  // namespace samovar
