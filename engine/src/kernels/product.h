// MUL_MAT and MUL_MAT_ID, for quantized weights in the layout that the file has.
#pragma once

#include <memory>

#include "isa.h"
#include "operation.h"

namespace samovar::kernels {

bool covers_product(const Isa& isa, const ggml_tensor& node);
std::unique_ptr<Operation> plan_product(const Isa& isa, const ggml_tensor& node, int threads);

}  // namespace samovar::kernels
