// One token's logits, for a sampler that reads only the best. A rough product from the weights'
// upper bits shows which can be among them, and only those are multiplied in full.
#pragma once

#include <span>

#include "rearranging.h"

namespace samovar::kernels {

// In this process.
extern std::atomic<uint64_t> logits_left_rough;

// Screening costs more than it saves where too many logits come near the best.
class ScreeningRecord {
  public:
    // Asked once for each graph that could be screened. A bad record gets another try now and then.
    bool is_worth_trying() { return rough_share_ > 0.87 || ++declined_ % 8 == 0; }
    void note(int64_t rough_rows, int64_t rows);

  private:
    double rough_share_ = 1;
    unsigned declined_ = 0;
};

// `nodes` are a product by `matrix`, and the rest of its graph.
bool covers_screening(const RearrangedMatrix& matrix, std::span<ggml_tensor* const> nodes);

// Each run reads `best`, and adds to the record.
std::unique_ptr<Operation> plan_screening(const RearrangedMatrix& matrix, const ggml_tensor& node,
                                          const int& best, ScreeningRecord& record, int threads);

}  // namespace samovar::kernels
