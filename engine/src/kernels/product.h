// MUL_MAT and MUL_MAT_ID, for weights in the layout that the file has.
#pragma once

#include <memory>

#include "isa.h"
#include "operation.h"

namespace samovar::kernels {

constexpr int64_t kMemoryBoundColumns = 6;

bool covers_product(const Isa& isa, const ggml_tensor& node);
// Whether a MUL_MAT can do the ADD that is the only use of it.
bool covers_sum(const ggml_tensor& product, const ggml_tensor& sum);
// `last` is the node itself, or such a sum.
std::unique_ptr<Operation> plan_product(const Isa& isa, const ggml_tensor& node,
                                        const ggml_tensor& last, int threads, bool many_streams);

}  // namespace samovar::kernels
