#pragma once

#include <string>

#include "llama.h"

namespace samovar {

constexpr int kBatch = 256;
constexpr int kMostOutputs = 16;

// Zero threads means one for each core that is fit for arithmetic. A GPU gains by large batches,
// of twice the size, and so do experts, each of which gets only a share of the tokens.
llama_context_params context_params(const std::string& kv_type, int threads, bool large_batches);

}  // namespace samovar
