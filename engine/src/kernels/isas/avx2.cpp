#include "../vectors/avx2.h"
// The kernels, made of those vectors.
#include "../rearranged/products.h"
#include "../simd/floats.h"
#include "../simd/products.h"

namespace samovar::kernels {

constinit const FloatKernels kAvx2Floats = kFloats;
constinit const Isa kAvx2{"AVX2", products, &kAvx2Floats, rearranged};

}  // namespace samovar::kernels
