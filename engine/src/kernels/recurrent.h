// GATED_DELTA_NET and SSM_CONV, with the GET_ROWS that fetches their state, and the CONCAT that
// puts new tokens after a convolution's history.
#pragma once

#include <memory>

#include "isa.h"
#include "operation.h"
#include "state_homes.h"

namespace samovar::kernels {

bool covers_delta_net(const ggml_tensor& node);
// `home` may be null.
std::unique_ptr<Operation> plan_delta_net(const Isa& isa, const ggml_tensor& node,
                                          const StateHome* home, int threads);

// The others. Null for a node that it does not cover.
std::unique_ptr<Operation> plan_recurrent(const Isa& isa, const ggml_tensor& node, int threads);

}  // namespace samovar::kernels
