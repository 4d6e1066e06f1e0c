// Some makers ask for a draw from the whole vocabulary, with a temperature and nothing else. In
// llama.cpp that takes a call of `exp` and several passes for each of 200,000 tokens.
#pragma once

#include <random>
#include <span>

#include "common.h"
#include "kernels/isa.h"

namespace samovar {

// Uses its random numbers as llama.cpp does, so a seed gives the same tokens, but for rounding.
class WholeDraw {
  public:
    static bool serves(const common_params_sampling& params, const llama_vocab* vocab);

    WholeDraw(const kernels::FloatKernels& kernels, float temperature, uint32_t seed)
        : kernels_(&kernels), factor_(1 / temperature), chance_(seed) {}

    llama_token from(std::span<const float> logits);

  private:
    const kernels::FloatKernels* kernels_;
    float factor_;
    std::mt19937 chance_;
};

}  // namespace samovar
