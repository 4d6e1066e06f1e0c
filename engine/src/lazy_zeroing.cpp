#include "lazy_zeroing.h"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "ggml-backend-impl.h"
#include "kernels/pages.h"

namespace samovar {
namespace {

constexpr size_t kSmallest = 1 << 20, kAlignment = 64;

// ggml's callbacks carry no pointer of ours.
thread_local bool is_lazy = false;
decltype(ggml_backend_buffer_type_i::alloc_buffer) plain_allocate = nullptr;

void clear(ggml_backend_buffer_t buffer, uint8_t value) {
    std::memset(buffer->context, value, buffer->size);
}

void clear_first_time(ggml_backend_buffer_t buffer, uint8_t value) {
    buffer->iface.clear = clear;
    if (!is_lazy || value != 0) return clear(buffer, value);
    kernels::advise(buffer->context, buffer->size, kernels::Advice::kHugePages);
}

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t size) {
    void* const memory = is_lazy && size >= kSmallest ? std::calloc(size + kAlignment, 1) : nullptr;
    if (!memory) return plain_allocate(type, size);
    // What has to be freed is noted just before the data.
    const uintptr_t aligned = (reinterpret_cast<uintptr_t>(memory) / kAlignment + 1) * kAlignment;
    void** const data = reinterpret_cast<void**>(aligned);
    data[-1] = memory;
    ggml_backend_buffer_t buffer = ggml_backend_cpu_buffer_from_ptr(data, size);
    buffer->buft = type;
    buffer->iface.clear = clear_first_time;
    buffer->iface.free_buffer = [](ggml_backend_buffer_t freed) {
        std::free(static_cast<void**>(freed->context)[-1]);
    };
    return buffer;
}

}  // namespace

LazyZeroing::LazyZeroing() {
    // It stays in place, since another thread may be allocating.
    [[maybe_unused]] static const auto once = plain_allocate =
        std::exchange(ggml_backend_cpu_buffer_type()->iface.alloc_buffer, allocate);
    is_lazy = true;
}

LazyZeroing::~LazyZeroing() { is_lazy = false; }

}  // namespace samovar
