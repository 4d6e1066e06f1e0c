#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "kernels/backend.h"
#include "llama-cpp.h"

namespace samovar {

using Tokens = std::vector<llama_token>;
using Override = std::pair<std::string, std::variant<bool, int64_t, double, std::string>>;

// A token that the tokenizer picks out of any text that spells it.
struct SpecialToken {
    llama_token id;
    std::string text;
    bool control;
};

struct Spelling {
    std::string text;
    // For each token, how many characters are out once it is; -1 if it ends inside one.
    std::vector<int> ends;
};

llama_model_params model_params();
// The table for llama_model_params::kv_overrides.
std::vector<llama_model_kv_override> override_table(const std::vector<Override>& overrides);

// Weights and vocabulary. Immutable once loaded, so any thread may use it.
class Model {
  public:
    // `progress` gets 0 to 1, and returns false to give up. Throws EngineError.
    // A dry run reads and allocates no weights: its contexts can be measured, but not evaluated.
    Model(const std::vector<std::string>& files, const std::vector<Override>& overrides,
          std::function<bool(float)> progress, bool dry_run, bool kernels);

    // Null if it cannot be made. It computes with our kernels if the model was loaded for them.
    llama_context_ptr new_context(const llama_context_params& params) const;

    llama_model* get() const { return model_.get(); }
    const llama_vocab* vocab() const { return llama_model_get_vocab(get()); }

    // The value in force: llama.cpp itself would report the file's, even when overridden.
    std::optional<std::string> metadata(const std::string& key) const;
    int trained_context() const { return llama_model_n_ctx_train(get()); }
    uint64_t weight_bytes() const { return llama_model_size(get()); }
    // The part of them that stays in the page cache, which the system counts as available.
    uint64_t mapped_bytes() const {
        return weight_bytes() - std::min(repacked_bytes_, weight_bytes());
    }
    // The allocated size above which a LongRoPE model switches factors; 0 for other models.
    int long_rope_threshold() const;

    // Special tokens are recognised, and none is added.
    Tokens tokenize(const std::string& text) const;
    // What every prompt starts with: the BOS token, where the model wants one.
    Tokens opening() const;
    Spelling spell(const Tokens& tokens) const;
    std::vector<SpecialToken> special_tokens() const;
    // Every token's text, for hashing.
    std::string vocabulary() const;

  private:
    std::unique_ptr<kernels::Offer> offer_kernels() const;

    std::vector<Override> overrides_;
    bool kernels_;
    llama_model_ptr model_;
    uint64_t repacked_bytes_ = 0;
};

}  // namespace samovar
