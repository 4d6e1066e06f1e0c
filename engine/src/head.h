#pragma once

#include <memory>
#include <optional>

#include "model.h"
#include "sequence.h"

namespace samovar {

// A model's own multi-token head. At each position it reads that token and the model's hidden state
// from the position before, and guesses the next token. It only ever makes guesses, so whatever
// goes wrong with it, it starts again from where it is.
class MultiTokenHead {
  public:
    // Null if the model has none that llama.cpp can run.
    static std::unique_ptr<MultiTokenHead> make(const Model& model, llama_context_params params,
                                                const kernels::RearrangedWeights& rearranged);

    llama_context* get() const { return context_.get(); }

    // Notes a batch that the model has evaluated at `position`, and forgets all that came later.
    // The work waits until a guess or a segment needs it.
    void observe(int position, const Tokens& tokens, const float* hidden);
    // For the token after `token`. The model has evaluated all before `position`, unless this
    // `follows` a guess at the position before.
    std::optional<Guess> guess(int position, llama_token token, bool follows);

    // May be empty.
    std::string save_segment(int begin, int end);
    void load_segment(Bytes segment, int begin, int end);

  private:
    MultiTokenHead(llama_context_ptr context, size_t width);

    llama_memory_t memory() const { return llama_get_memory(get()); }
    int seen_end() const { return seen_begin_ + static_cast<int>(seen_.size()); }
    void forget_from(int position);
    void add(llama_token token, int position, const float* hidden, bool output);
    // Evaluates what was observed before `end`, and then `last`, if there is one.
    bool catch_up(int end, std::optional<llama_token> last);
    bool evaluate_batch();

    llama_context_ptr context_;
    llama_batch_ext_ptr batch_;
    size_t width_;
    int done_ = 0;  // the cache is right up to here, and may hold guesses beyond
    int seen_begin_ = 0;
    Tokens seen_;
    std::vector<float> hidden_;  // [seen_][width_]
};

}  // namespace samovar
