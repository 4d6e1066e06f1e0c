#include "repacking.h"

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>

#include "ggml-backend-impl.h"
#include "kernels/cpu.h"
#include "kernels/pages.h"

namespace samovar {
namespace {

// ggml's callbacks carry no pointer of ours.
RepackingAid* current = nullptr;
decltype(ggml_backend_buffer_i::set_tensor) plain_set_tensor = nullptr;

ggml_backend_buffer_type_t repacking_buffer_type() {
    for (const ggml_backend_buffer_type_t each : kernels::repacking_layouts()) {
        if (std::string_view(ggml_backend_buft_name(each)) == "CPU_REPACK") return each;
    }
    return nullptr;
}

}  // namespace

RepackingAid::RepackingAid() : type_(repacking_buffer_type()) {
    current = this;
    if (type_) plain_allocate_ = std::exchange(type_->iface.alloc_buffer, allocate);
}

RepackingAid::~RepackingAid() {
    done_ = true;
    for (std::thread& thread : threads_) thread.join();
    if (type_) type_->iface.alloc_buffer = plain_allocate_;
    current = nullptr;
}

void RepackingAid::without(const std::function<void()>& work) {
    if (type_) type_->iface.alloc_buffer = plain_allocate_;
    work();
    if (type_) type_->iface.alloc_buffer = allocate;
}

ggml_backend_buffer_t RepackingAid::allocate(ggml_backend_buffer_type_t type, size_t size) {
    ggml_backend_buffer_t buffer = current->plain_allocate_(type, size);
    if (!buffer) return nullptr;
    plain_set_tensor = std::exchange(buffer->iface.set_tensor, set_tensor);
    current->repacked_bytes_ += size;
    const auto* base = static_cast<const char*>(ggml_backend_buffer_get_base(buffer));
    current->threads_.emplace_back(&RepackingAid::fault_in, current, base, size);
    return buffer;
}

void RepackingAid::set_tensor(ggml_backend_buffer_t buffer, ggml_tensor* tensor, const void* data,
                              size_t offset, size_t size) {
    plain_set_tensor(buffer, tensor, data, offset, size);
    if (!current) return;
    kernels::advise(data, size, kernels::Advice::kLetGo);
    current->copied_bytes_ += size;
}

void RepackingAid::fault_in(const char* base, size_t size) const {
    constexpr size_t kStep = 2 << 20;   // a long call would hold up the loader's own mappings
    constexpr size_t kLead = 32 << 20;  // running further ahead would raise the peak
    for (size_t at = 0; at < size && !done_;) {
        if (at > copied_bytes_ + kLead) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        } else {
            kernels::advise(base + at, std::min(kStep, size - at), kernels::Advice::kFaultIn);
            at += kStep;
        }
    }
}

}  // namespace samovar
