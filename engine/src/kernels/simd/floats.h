// The kernels that need no dot product of integers.
#pragma once

#include "attention.h"
#include "recurrent.h"
#include "rows.h"

namespace samovar::kernels {
namespace {

constexpr FloatKernels kFloats{scan_mask, attend,    softmax_of, normalize,
                               activate,  transpose, convolve,   delta_step};

}  // namespace
}  // namespace samovar::kernels
