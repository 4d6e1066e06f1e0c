// MUL_MAT and MUL_MAT_ID.
#pragma once

#include <memory>

#include "isa.h"
#include "operation.h"
#include "rearranging.h"

namespace samovar::kernels {

constexpr int64_t kMemoryBoundColumns = 6;

bool covers_product(const Isa& isa, const ggml_tensor& node);
// Whether a MUL_MAT can do the ADD that is the only use of it.
bool covers_sum(const ggml_tensor& product, const ggml_tensor& sum);
// `last` is the node itself, or such a sum. With no `copy`, the weights are read from the file.
std::unique_ptr<Operation> plan_product(const Isa& isa, const ggml_tensor& node,
                                        const ggml_tensor& last, const RearrangedMatrix* copy,
                                        int threads, bool many_streams);

// As one of `columns` whose chunks take turns.
void pack_column(const ProductKernel& kernel, const float* values, int64_t length, char* packed,
                 int columns);

}  // namespace samovar::kernels
