// Sampling mostly begins by keeping the best few dozen tokens of 100,000 or more. This finds those
// that may be among them, without making a record for each of the rest.
#pragma once

#include <span>
#include <vector>

#include "common.h"

namespace samovar {

// How many of the best logits these settings can choose among, or 0 if they need them all.
int shortlist_size(const common_params_sampling& params, const llama_vocab* vocab);

// Each token that is among the best `size` of those up to it, in order. llama.cpp's own search for
// the best passes over all others, so it ends the same, ties included.
std::vector<llama_token_data> shortlist(std::span<const float> logits, int size);

}  // namespace samovar
