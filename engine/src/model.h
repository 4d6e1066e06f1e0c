#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <set>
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

// Where the layers go. With no devices, all stay on the CPU.
struct Placement {
    std::vector<std::string> devices;
    bool by_tensor = false;
    std::vector<float> proportions;  // or else by free memory
    // Unless 0, the devices get only the layers that fit beside a context of this size and type.
    int fit_tokens = 0;
    std::string fit_kv_type;
    size_t fit_margin = 0;  // bytes that are left free on each
    float share = 1;        // of the layers that they would otherwise get
};

struct Loading {
    // A dry run reads and allocates no weights: its contexts can be measured, but not evaluated.
    bool dry_run = false;
    bool kernels = true;
    bool head = false;  // load the multi-token head too, if the file has one
    Placement placement;
    // Where timings of our kernels against ggml's are kept. With none, ours are used untimed.
    std::filesystem::path kernel_timings;
};

// Weights and vocabulary. Immutable once loaded, so any thread may use it.
class Model {
  public:
    // `progress` gets 0 to 1, and returns false to give up. Throws EngineError.
    Model(const std::vector<std::string>& files, const std::vector<Override>& overrides,
          std::function<bool(float)> progress, const Loading& loading);

    // Null if it cannot be made. It computes with our kernels if the model was loaded for them.
    llama_context_ptr new_context(const llama_context_params& params,
                                  const kernels::RearrangedWeights& rearranged) const;
    // The matrices that a context with so many threads would gain by rearranging.
    kernels::RearrangedWeights worth_rearranging(int threads) const;

    // For work that stays on the CPU wherever the model is. Null if ours are not used.
    std::unique_ptr<kernels::Offer> offer_kernels_alone(int threads) const;
    // Null if no layer is on a device.
    ggml_backend_dev_t first_device() const { return layers_on_devices_ ? devices_[0] : nullptr; }

    llama_model* get() const { return model_.get(); }
    const llama_vocab* vocab() const { return llama_model_get_vocab(get()); }
    const kernels::Isa* isa() const { return isa_; }

    // The value in force: llama.cpp itself would report the file's, even when overridden.
    std::optional<std::string> metadata(const std::string& key) const;
    int trained_context() const { return llama_model_n_ctx_train(get()); }
    uint64_t weight_bytes() const { return llama_model_size(get()); }
    // The part of them that stays in the page cache, which the system counts as available.
    uint64_t mapped_bytes() const {
        return weight_bytes() - std::min(repacked_bytes_, weight_bytes());
    }
    int vocabulary_size() const { return llama_vocab_n_tokens(vocab()); }
    // The output layer counts as one.
    int layers() const { return llama_model_n_layer(get()) + llama_model_n_layer_nextn(get()) + 1; }
    int layers_on_devices() const { return layers_on_devices_; }
    bool wholly_on_devices() const { return wholly_on_devices_; }
    bool has_experts() const;
    // Why llama.cpp cannot split it by tensor; empty if it can.
    std::string tensor_split_obstacle(bool quantized_cache) const;
    bool declares_head() const { return llama_model_n_layer_nextn(get()) > 0; }
    // True if it was loaded, too.
    bool has_head() const;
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
    void place(const std::vector<std::string>& files, const Placement& placement,
               llama_model_params& params);
    std::unique_ptr<kernels::Offer> offer_kernels(
        std::function<void(const ggml_tensor&)> before_claim,
        const kernels::RearrangedWeights* rearranged = nullptr) const;

    std::vector<Override> overrides_;
    std::vector<ggml_backend_dev_t> devices_;
    // llama.cpp keeps pointers to these.
    std::vector<float> proportions_;
    std::vector<llama_model_tensor_buft_override> kept_on_cpu_;
    int layers_on_devices_ = 0;
    bool wholly_on_devices_ = false;
    bool ollama_layout_ = false;
    const kernels::Isa* isa_;  // null if our kernels are not used
    kernels::Verdicts verdicts_;
    std::set<std::string> claimed_;  // the names of the weights that our kernels multiply
    llama_model_ptr model_;
    uint64_t repacked_bytes_ = 0;
};

}  // namespace samovar
