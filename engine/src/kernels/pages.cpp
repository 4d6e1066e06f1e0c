#include "pages.h"

#include <cstdint>

#if defined(__linux__)
#include <sys/mman.h>
#include <unistd.h>
#elif defined(_WIN32)
#include <windows.h>
#endif

namespace samovar::kernels {

void advise([[maybe_unused]] const void* data, [[maybe_unused]] size_t size,
            [[maybe_unused]] Advice advice) {
#if defined(__linux__)
    constexpr int kPopulateWrite = 23;  // which glibc names from 2.35 on
    static const uintptr_t page = sysconf(_SC_PAGESIZE);
    const uintptr_t begin = (reinterpret_cast<uintptr_t>(data) + page - 1) / page * page;
    const uintptr_t end = (reinterpret_cast<uintptr_t>(data) + size) / page * page;
    const int kind = advice == Advice::kFaultIn ? kPopulateWrite
                     : advice == Advice::kLetGo ? MADV_DONTNEED
                                                : MADV_HUGEPAGE;
    if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, kind);
#elif defined(_WIN32)
    // Pages that were never locked leave the working set.
    if (advice == Advice::kLetGo) VirtualUnlock(const_cast<void*>(data), size);
#endif
}

}  // namespace samovar::kernels
