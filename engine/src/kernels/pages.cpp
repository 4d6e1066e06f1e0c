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
    const auto tell = [&](int kind) {
        if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, kind);
    };
    if (advice == Advice::kFaultIn) tell(kPopulateWrite);
    if (advice == Advice::kHugePages) tell(MADV_HUGEPAGE);
    // The first parts it from its neighbours, whose faults would bring up to 2 MB of it back.
    if (advice == Advice::kLetGo) tell(MADV_NOHUGEPAGE), tell(MADV_DONTNEED);
#elif defined(_WIN32)
    // Pages that were never locked leave the working set.
    if (advice == Advice::kLetGo) VirtualUnlock(const_cast<void*>(data), size);
#endif
}

}  // namespace samovar::kernels
