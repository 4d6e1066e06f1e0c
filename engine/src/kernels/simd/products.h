// The kernels for each type of weights.
#pragma once

#include "grid_formats.h"
#include "k_formats.h"
#ifdef SAMOVAR_HAS_WORD_DOT
#include "half_products.h"
#endif
#ifdef SAMOVAR_SUMS_IN_PAIRS
#include "../along_rows/products.h"
#include "widened_products.h"
#else
#include "rounded_products.h"
#endif

namespace samovar::kernels {
namespace {

template <typename Format>
constexpr ProductKernel few_kernel() {
#ifdef SAMOVAR_SUMS_IN_PAIRS
    if constexpr (HasRowKernel<Format>)
        return kernel_along_rows<Format>();
    else
#endif
        return direct_kernel<Format>();
}

template <typename Format>
constexpr ProductKernels kQuantized =
    with_many<Format>(quantized_kernels<Format>(few_kernel<Format>()));

const ProductKernels* products(ggml_type weights) {
    // clang-format off
    switch (weights) {
        case GGML_TYPE_Q4_0: return &kQuantized<Linear<false, false>>;
        case GGML_TYPE_Q4_1: return &kQuantized<Linear<false, true>>;
        case GGML_TYPE_Q5_0: return &kQuantized<Linear<true, false>>;
        case GGML_TYPE_Q5_1: return &kQuantized<Linear<true, true>>;
        case GGML_TYPE_Q8_0: return &kQuantized<Q8>;
        case GGML_TYPE_MXFP4: return &kQuantized<MXFP4>;
        case GGML_TYPE_IQ4_NL: return &kQuantized<IQ4NL>;
        case GGML_TYPE_Q2_K: return &kQuantized<Q2K>;
        case GGML_TYPE_Q3_K: return &kQuantized<Q3K>;
        case GGML_TYPE_Q4_K: return &kQuantized<ScaleAndMin<false>>;
        case GGML_TYPE_Q5_K: return &kQuantized<ScaleAndMin<true>>;
        case GGML_TYPE_Q6_K: return &kQuantized<Q6K>;
        case GGML_TYPE_IQ4_XS: return &kQuantized<IQ4XS>;
        case GGML_TYPE_IQ2_XXS: return &kQuantized<IQ2XXS>;
        case GGML_TYPE_IQ2_XS: return &kQuantized<IQ2XS>;
        case GGML_TYPE_IQ2_S: return &kQuantized<IQ2S>;
        case GGML_TYPE_IQ3_XXS: return &kQuantized<IQ3XXS>;
        case GGML_TYPE_IQ3_S: return &kQuantized<IQ3S>;
#ifdef SAMOVAR_HAS_WORD_DOT
        case GGML_TYPE_F16: return &kHalves<F16>;
        case GGML_TYPE_BF16: return &kHalves<BF16>;
#endif
        default: return nullptr;
    }
    // clang-format on
}

}  // namespace
}  // namespace samovar::kernels
