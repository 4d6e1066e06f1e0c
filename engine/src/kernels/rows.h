// NORM, RMS_NORM and the activations, gated or not, in 32-bit floats.
#pragma once

#include <memory>
#include <span>

#include "isa.h"
#include "operation.h"

namespace samovar::kernels {

// Each gives null for a node that it does not cover.
std::unique_ptr<Operation> plan_activation(const Isa& isa, const ggml_tensor& node, int threads);
// A norm, then perhaps a MUL or a SCALE, then perhaps an ADD. Each is the only use of the last.
std::unique_ptr<Operation> plan_norm(const Isa& isa, std::span<ggml_tensor* const> nodes,
                                     int threads);

}  // namespace samovar::kernels
