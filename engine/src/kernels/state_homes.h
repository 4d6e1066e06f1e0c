// llama.cpp copies a delta net's state out of the cache before each batch, and back after it. Where
// nothing else sees those copies, the state is updated where it lies.
#pragma once

#include <vector>

#include "ggml.h"

namespace samovar::kernels {

struct StateHome {
    const ggml_tensor *net, *fetch, *store;  // GATED_DELTA_NET, GET_ROWS and CPY

    // Only before the graph runs: the choice of a row is an input, whose memory is then reused.
    const float* before() const;
    float* after() const { return static_cast<float*>(store->data); }
};

std::vector<StateHome> find_state_homes(const ggml_cgraph& graph);

}  // namespace samovar::kernels
