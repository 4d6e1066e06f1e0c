#include "simd.h"

namespace samovar::kernels {

constinit const Isa kAvx2{avx2::product, avx2::scan_mask, avx2::attend};

}  // namespace samovar::kernels
