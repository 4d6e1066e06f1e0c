#pragma once

#include <string>

#include "llama.h"

namespace samovar {

constexpr int kBatch = 256;  // a GPU takes twice as many
constexpr int kMostOutputs = 16;

// Zero threads means one for each core that is fit for arithmetic.
llama_context_params context_params(const std::string& kv_type, int threads, bool on_gpu);

}  // namespace samovar
