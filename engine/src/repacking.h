#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "ggml-backend.h"

namespace samovar {

// llama.cpp copies some quantizations that our kernels do not take from the mapped file into a
// layout of its own. It does so on one thread, which mostly waits for page faults, and leaves the
// file's pages resident beside the copy. While one of these lives, a second thread takes the
// faults, and each tensor's source is let go once it is copied. Make one at a time.
class RepackingAid {
  public:
    RepackingAid();
    ~RepackingAid();
    RepackingAid(const RepackingAid&) = delete;
    RepackingAid& operator=(const RepackingAid&) = delete;

    // For work that repacks something other than the model.
    void without(const std::function<void()>& work);

    size_t repacked_bytes() const { return repacked_bytes_; }

  private:
    static ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t size);
    static void set_tensor(ggml_backend_buffer_t buffer, ggml_tensor* tensor, const void* data,
                           size_t offset, size_t size);
    void fault_in(const char* base, size_t size) const;

    ggml_backend_buffer_type_t type_ = nullptr;
    decltype(&allocate) plain_allocate_ = nullptr;
    size_t repacked_bytes_ = 0;
    std::atomic<size_t> copied_bytes_ = 0;
    std::atomic<bool> done_ = false;
    std::vector<std::thread> threads_;
};

}  // namespace samovar
