// Advice to the system about memory. It is for the whole pages within a range, and a failure is of
// no consequence.
#pragma once

#include <cstddef>

namespace samovar::kernels {

enum class Advice {
    kFaultIn,
    kLetGo,  // only for a mapped file: any other memory would lose what it holds
    kHugePages,
};

void advise(const void* data, size_t size, Advice advice);

}  // namespace samovar::kernels
