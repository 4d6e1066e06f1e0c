#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "ggml-backend.h"
#include "isa.h"
#include "operation.h"
#include "screening.h"
#include "state_homes.h"
#include "streams.h"
#include "verdicts.h"

namespace samovar::kernels {

// How many operations our kernels have been given, in this process.
struct Usage {
    std::atomic<uint64_t> products = 0, attentions = 0, others = 0, states_in_place = 0;
    std::atomic<uint64_t> rearranged = 0;  // products and lookups
};
extern Usage usage;

// Computes a graph on ggml's CPU back end, with the nodes that our kernels cover replaced by custom
// ones. So the whole graph is one call, on ggml's own threads and barriers.
class Program {
  public:
    Program(const Isa& isa, StreamChoice& streams, const RearrangedWeights* rearranged,
            Verdicts verdicts = {})
        : isa_(isa),
          streams_(streams),
          rearranged_(rearranged ? *rearranged : none_),
          verdicts_(std::move(verdicts)) {}

    ggml_status compute(const ggml_cgraph& graph, ggml_backend_t cpu, int threads);
    // Of the last graph: how often its threads waited for each other.
    size_t steps() const { return nodes_.size(); }

  private:
    struct Step {
        ggml_tensor node;
        Program* program;
        Operation* operation;
        int phase;
    };
    struct alignas(kCacheLine) Line {
        char bytes[kCacheLine];
    };

    struct Planned {
        std::unique_ptr<Operation> operation;
        int nodes = 1;  // that it does the work of
    };
    struct Counts {
        uint64_t products = 0, attentions = 0, others = 0, rearranged = 0;
    };
    // What a plan is for. llama.cpp gives the same graph again while the batch keeps its size.
    struct Purpose {
        uint64_t uid = 0;
        int threads = 0;
        bool many_streams = false, screens = false;
        size_t rearranged_bytes = 0;

        bool operator==(const Purpose&) const = default;
    };

    static void run(ggml_tensor*, int thread, int, void* step);
    void plan_graph(const ggml_cgraph& graph);
    Planned plan(const ggml_cgraph& graph, int first);
    Planned plan_products(const ggml_cgraph& graph, int first);
    Planned plan_norms(const ggml_cgraph& graph, int first) const;
    void add(const ggml_tensor& node, std::unique_ptr<Operation> operation);
    void join(std::unique_ptr<Operation> operation);

    const Isa& isa_;
    StreamChoice& streams_;
    static inline const RearrangedWeights none_;
    const RearrangedWeights& rearranged_;
    Verdicts verdicts_;
    ScreeningRecord screenings_;
    Purpose purpose_;

    Counts counts_;
    std::vector<StateHome> homes_;
    int64_t memory_bound_work_ = 0;
    std::vector<std::unique_ptr<Operation>> operations_;
    std::deque<Step> steps_;
    std::vector<ggml_tensor*> nodes_;
    std::vector<Line> scratch_;
};

}  // namespace samovar::kernels
