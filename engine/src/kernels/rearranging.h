// Copies of a model's matrices in a layout that is quicker to read. They are made a little at a
// time, and each takes the place of its pages of the file.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "isa.h"
#include "operation.h"

namespace samovar::kernels {

struct RearrangedMatrix {
    const ggml_tensor* original;
    const RearrangedKernels* kernels;
    size_t offset, stride;  // among the copies, and from one expert to the next
    char* data = nullptr;
    std::vector<float> deviations = {};  // if the logits that it gives can be screened
};

// For one thread at a time, and not while a graph is computed.
class RearrangedWeights {
  public:
    // Before the first advance(). A matrix that cannot be rearranged is passed over.
    void add(const Isa& isa, const ggml_tensor& weights, bool gives_logits);

    // Does a millisecond or so of the work. False if there is none, or no memory for it. Once it
    // has begun, the matrices that did not fit in `room` bytes, in the order added, are left out.
    bool advance(size_t room);
    size_t bytes() const { return bytes_; }
    size_t bytes_done() const {
        return done_ < matrices_.size() ? matrices_[done_].offset : bytes_;
    }

    // Null unless its copy is complete.
    const RearrangedMatrix* find(const ggml_tensor& weights) const;

    // Unless 0, the next graph's caller reads only this many of the best logits.
    int best = 0;

  private:
    bool allocate(size_t room);

    std::vector<RearrangedMatrix> matrices_;
    std::map<const void*, size_t> numbers_;  // by the original's data, which tied weights share
    std::unique_ptr<char[]> memory_;
    size_t bytes_ = 0, done_ = 0;
    int64_t rows_done_ = 0;  // of the next matrix, over all its experts
};

// GET_ROWS, so that embeddings which are tied to the output need not come back from the file. Null
// for a node that it does not cover.
std::unique_ptr<Operation> plan_lookup(const RearrangedWeights& weights, const ggml_tensor& node,
                                       int threads);

}  // namespace samovar::kernels
