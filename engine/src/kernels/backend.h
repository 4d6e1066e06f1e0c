// Our kernels, as a ggml back end of type ACCEL over host memory.
#pragma once

#include <functional>
#include <vector>

#include "ggml-backend.h"
#include "rearranging.h"
#include "verdicts.h"

namespace samovar::kernels {

struct Terms {
    const Isa* isa = nullptr;
    const Verdicts* verdicts = nullptr;
    // They hold the model's other layers. Whatever they would take from the CPU, they still get.
    std::vector<ggml_backend_dev_t> gpus;
    // Called with a product of each weight that we cover, before the verdict on it is read.
    std::function<void(const ggml_tensor&)> before_claim;
    int threads = GGML_DEFAULT_N_THREADS;  // until a context sets them, which mtmd does not
    const RearrangedWeights* rearranged = nullptr;  // it must outlive the context
};

// While one of these lives, llama.cpp finds our back end: a model that it loads keeps the weights
// that we cover as the file has them, and a context that it makes computes with us for good.
// Without one, llama.cpp is as it comes. Make one at a time.
class Offer {
  public:
    explicit Offer(Terms terms);
    ~Offer();
    // For a library that is handed its device, and does not look for one.
    ggml_backend_dev_t device() const;
    Offer(const Offer&) = delete;
    Offer& operator=(const Offer&) = delete;
};

}  // namespace samovar::kernels
