// Our kernels, as a ggml back end of type ACCEL over host memory.
#pragma once

#include <vector>

#include "ggml-backend.h"

namespace samovar::kernels {

// False on a CPU that we have no kernels for.
bool available();

// While one of these lives, llama.cpp finds our back end: a model that it loads keeps the weights
// that we cover as the file has them, and a context that it makes computes with us for good.
// Without one, llama.cpp is as it comes. Make one at a time, and only where available().
class Offer {
  public:
    // `gpus` hold the model's other layers. Whatever they would take from the CPU, they still get.
    explicit Offer(std::vector<ggml_backend_dev_t> gpus);
    ~Offer();
    Offer(const Offer&) = delete;
    Offer& operator=(const Offer&) = delete;
};

}  // namespace samovar::kernels
