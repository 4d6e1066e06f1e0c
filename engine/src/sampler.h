#pragma once

#include <map>
#include <memory>
#include <optional>

#include "chat.h"
#include "context.h"
#include "sampling.h"
#include "whole_draw.h"

namespace samovar {

// What is left unset comes from the model file's recommendation, then from llama.cpp's defaults.
struct SamplingChoices {
    std::optional<float> temperature;
    std::optional<int> top_k;
    std::optional<float> top_p;
    std::optional<float> min_p;
    std::optional<float> repeat_penalty;
    std::optional<uint32_t> seed;
    std::optional<float> presence_penalty;
    float frequency_penalty;
};

// The grammar of a reply's tools or schema cannot be used.
struct GrammarError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Sampler {
  public:
    // `history` is the end of the prompt, for the repetition penalty. `begun` is the reply so far,
    // for the other penalties and for the grammar, which comes from `prompt`.
    Sampler(std::shared_ptr<const Model> model, const SamplingChoices& choices,
            const Tokens& history, const Tokens& begun, const common_chat_params* prompt);

    // Draws from the logits of a token in the context's last batch; -1 is its end.
    // `plainly` leaves all the work to llama.cpp.
    llama_token sample(const Context& context, int index, bool plainly);
    // How many of the highest logits the next draw depends on, or 0 if it needs them all.
    int best() const;
    // How many tokens llama.cpp was given for the last draw.
    size_t candidates() const { return candidates_; }

  private:
    llama_token choose(const Context& context, int index, bool plainly);
    void accept(llama_token token);

    std::shared_ptr<const Model> model_;
    common_sampler_ptr sampler_;
    int shortlist_size_ = 0;
    int best_ = 0;  // of the shortlist, those that can change the draw
    std::optional<WholeDraw> whole_draw_;
    size_t candidates_ = 0;
    // Makers give these penalties for the whole reply and nothing else. llama.cpp's own cover the
    // last 64 tokens, the prompt's among them, and would count against the end-of-turn marker.
    float presence_penalty_;
    float frequency_penalty_;
    std::map<llama_token, int> counts_;
};

}  // namespace samovar
