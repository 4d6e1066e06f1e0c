// FLASH_ATTN_EXT, for F16, Q8_0 and Q4_0 caches.
#pragma once

#include <memory>

#include "isa.h"
#include "operation.h"

namespace samovar::kernels {

bool covers_attention(const ggml_tensor& node);
std::unique_ptr<Operation> plan_attention(const Isa& isa, const ggml_tensor& node, int threads);

}  // namespace samovar::kernels
