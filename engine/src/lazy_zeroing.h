#pragma once

namespace samovar {

// llama.cpp writes zeros over a new cache, on one thread that mostly waits for page faults. While
// one of these lives, this thread's large buffers come from the system as zeros, and are not
// cleared again. Their pages are then supplied when first written.
class LazyZeroing {
  public:
    LazyZeroing();
    ~LazyZeroing();
    LazyZeroing(const LazyZeroing&) = delete;
    LazyZeroing& operator=(const LazyZeroing&) = delete;
};

}  // namespace samovar
