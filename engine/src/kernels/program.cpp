#include "program.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "attention.h"
#include "ggml-impl.h"
#include "product.h"
#include "recurrent.h"
#include "rows.h"

namespace samovar::kernels {

namespace {

// The size of a graph's products, or 0 if they have too many tokens for memory to be the limit.
int64_t memory_bound_work(const ggml_cgraph& graph) {
    int64_t work = 0;
    for (const ggml_tensor* node : std::span(graph.nodes, graph.n_nodes)) {
        if (node->op != GGML_OP_MUL_MAT || node->op_params[1] != GGML_HINT_NONE) continue;
        if (node->ne[1] > kMemoryBoundColumns) return 0;
        work += ggml_nelements(node);
    }
    return work;
}

// For products of one input by the model's own weights, as the gate and the up projection are.
bool are_independent(const ggml_tensor& first, const ggml_tensor& second) {
    const auto is_plain = [](const ggml_tensor& node) {
        return node.op == GGML_OP_MUL_MAT && node.src[0]->op == GGML_OP_NONE;
    };
    return is_plain(first) && is_plain(second) && first.src[1] == second.src[1] &&
           !overlap(first, second);
}

}  // namespace

Usage usage;

ggml_status Program::compute(const ggml_cgraph& graph, ggml_backend_t cpu, int threads) {
    const bool screens = rearranged_.best > 0 && screenings_.is_worth_trying();
    const Purpose purpose{graph.uid, threads, streams_.many(), screens, rearranged_.bytes_done()};
    if (graph.uid && purpose == purpose_) {
        for (const auto& operation : operations_) operation->rewind();
    } else {
        purpose_ = purpose;
        purpose_.uid = 0;  // in case planning throws
        plan_graph(graph);
        purpose_.uid = graph.uid;
    }
    usage.products += counts_.products;
    usage.attentions += counts_.attentions;
    usage.others += counts_.others;
    usage.rearranged += counts_.rearranged;
    usage.states_in_place += homes_.size();

    ggml_cgraph replaced = graph;
    replaced.nodes = nodes_.data();
    replaced.size = replaced.n_nodes = static_cast<int>(nodes_.size());
    const int64_t began = ggml_time_us();
    const ggml_status status = ggml_backend_graph_compute(cpu, &replaced);
    if (memory_bound_work_)
        streams_.note(memory_bound_work_, 1e-6 * static_cast<double>(ggml_time_us() - began));
    return status;
}

void Program::plan_graph(const ggml_cgraph& graph) {
    operations_.clear();
    steps_.clear();
    nodes_.clear();
    counts_ = {};
    memory_bound_work_ = memory_bound_work(graph);
    homes_ = find_state_homes(graph);
    const ggml_tensor* before = nullptr;  // the last node, if it is one step of ours
    for (int i = 0; i < graph.n_nodes;) {
        ggml_tensor* node = graph.nodes[i];
        const auto moves = [node](StateHome home) {
            return node == home.fetch || node == home.store;
        };
        // Each thread would fetch an empty node from memory, only to skip it.
        if (ggml_op_is_empty(node->op) || std::ranges::any_of(homes_, moves)) {
            ++i;
            continue;
        }
        auto [operation, count] = plan(graph, i);
        i += count;
        ggml_tensor* last = graph.nodes[i - 1];
        const bool one_step = operation && operation->phases() == 1;
        if (!operation) {
            nodes_.push_back(node);
        } else if (one_step && before && are_independent(*before, *last)) {
            join(std::move(operation));
        } else {
            add(*last, std::move(operation));
        }
        before = one_step ? last : nullptr;
    }
}

Program::Planned Program::plan(const ggml_cgraph& graph, int first) {
    const ggml_tensor& node = *graph.nodes[first];
    if (!is_computed(node)) return {};
    if (covers_product(isa_, node) && verdicts_.allow(node)) return plan_products(graph, first);
    if (auto lookup = plan_lookup(rearranged_, node, purpose_.threads)) {
        ++counts_.rearranged;
        return {std::move(lookup)};
    }
    if (covers_attention(node) && verdicts_.allow(node)) {
        ++counts_.attentions;
        return {plan_attention(isa_, node, purpose_.threads)};
    }
    if (covers_delta_net(node)) {
        ++counts_.others;
        const auto home = std::ranges::find(homes_, &node, &StateHome::net);
        return {
            plan_delta_net(isa_, node, home == homes_.end() ? nullptr : &*home, purpose_.threads)};
    }
    Planned other = plan_norms(graph, first);
    if (!other.operation) other = {plan_activation(isa_, node, purpose_.threads)};
    if (!other.operation) other = {plan_recurrent(isa_, node, purpose_.threads)};
    counts_.others += other.operation != nullptr;
    return other;
}

Program::Planned Program::plan_products(const ggml_cgraph& graph, int first) {
    const ggml_tensor& node = *graph.nodes[first];
    const RearrangedMatrix* copy = rearranged_.find(*node.src[0]);
    ++counts_.products;
    counts_.rearranged += copy != nullptr;
    if (copy && purpose_.screens &&
        covers_screening(*copy, std::span(graph.nodes, graph.n_nodes).subspan(first))) {
        return {plan_screening(*copy, node, rearranged_.best, screenings_, purpose_.threads)};
    }
    const bool adds = ggml_can_fuse(&graph, first, {GGML_OP_MUL_MAT, GGML_OP_ADD}) &&
                      covers_sum(node, *graph.nodes[first + 1]);
    return {plan_product(isa_, node, *graph.nodes[first + adds], copy, purpose_.threads,
                         purpose_.many_streams),
            1 + adds};
}

Program::Planned Program::plan_norms(const ggml_cgraph& graph, int first) const {
    const ggml_op norm = graph.nodes[first]->op;
    if (norm != GGML_OP_RMS_NORM && norm != GGML_OP_NORM) return {};
    int count = ggml_can_fuse(&graph, first, {norm, GGML_OP_MUL, GGML_OP_ADD}) ? 3
                : ggml_can_fuse(&graph, first, {norm, GGML_OP_MUL}) ||
                        ggml_can_fuse(&graph, first, {norm, GGML_OP_SCALE})
                    ? 2
                    : 1;
    for (; count > 0; --count) {
        if (auto operation =
                plan_norm(isa_, {graph.nodes + first, size_t(count)}, purpose_.threads))
            return {std::move(operation), count};
    }
    return {};
}

void Program::join(std::unique_ptr<Operation> operation) {
    auto both = std::make_unique<Together>(std::move(operations_.back()), std::move(operation));
    const ggml_tensor node = steps_.back().node;
    operations_.pop_back();
    steps_.pop_back();
    nodes_.pop_back();
    add(node, std::move(both));
}

void Program::add(const ggml_tensor& node, std::unique_ptr<Operation> operation) {
    const size_t lines = divide_up(operation->scratch_bytes(), kCacheLine);
    if (lines > scratch_.size()) scratch_ = std::vector<Line>(lines);
    for (int phase = 0; phase < operation->phases(); ++phase) {
        Step& step = steps_.emplace_back(Step{node, this, operation.get(), phase});
        const ggml_custom_op_params params{run, GGML_N_TASKS_MAX, &step};
        step.node.op = GGML_OP_CUSTOM;
        std::memcpy(step.node.op_params, &params, sizeof params);
        nodes_.push_back(&step.node);
    }
    operations_.push_back(std::move(operation));
}

void Program::run(ggml_tensor*, int thread, int, void* data) {
    const Step& step = *static_cast<Step*>(data);
    step.operation->run(step.phase, thread, reinterpret_cast<char*>(step.program->scratch_.data()));
}

}  // namespace samovar::kernels
