#include "recurrent.h"

#include <cmath>

namespace samovar::kernels {
namespace {

constexpr int64_t kChannelsInTask = 128;
constexpr int64_t kCopiedInTask = 8192;
constexpr int64_t kWidestState = 512;
constexpr int64_t kStateRowsInTask = 32;  // which stay in the nearest cache while the tokens go by

// Calls part(sequence, first, count) over all channels.
template <typename Part>
std::unique_ptr<Operation> over_channels(int threads, int64_t channels, int64_t sequences,
                                         Part part) {
    const int64_t parts = divide_up(channels, kChannelsInTask);
    return make_loop(threads, parts * sequences, 1, [=](int64_t task) {
        const int64_t first = task % parts * kChannelsInTask;
        part(task / parts, first, std::min(kChannelsInTask, channels - first));
    });
}

std::unique_ptr<Operation> plan_history(const FloatKernels& kernels, const ggml_tensor& node,
                                        int threads) {
    const ggml_tensor &old = *node.src[0], &tokens = *node.src[1];
    if (node.op_params[0] != 0 || !is_dense(node) || !is_dense(old) || node.ne[3] != 1 ||
        tokens.nb[1] != sizeof(float) || node.ne[1] % kMostLanes) {
        return nullptr;
    }
    return over_channels(
        threads, node.ne[1], node.ne[2], [&](int64_t sequence, int64_t first, int64_t count) {
            const float* from = element<float>(old, first, sequence);
            float* to = element<float>(node, first, sequence);
            for (int64_t i = 0, kept = old.ne[0], all = node.ne[0]; i < kept; ++i) {
                for (int64_t c = 0; c < count; ++c) to[c * all + i] = from[c * kept + i];
            }
            kernels.transpose(element<float>(tokens, first, sequence), tokens.nb[0] / sizeof(float),
                              tokens.ne[0], count, to + old.ne[0], node.ne[0]);
        });
}

std::unique_ptr<Operation> plan_convolution(const FloatKernels& kernels, const ggml_tensor& node,
                                            int threads) {
    const ggml_tensor &input = *node.src[0], &weights = *node.src[1];
    if (!is_dense(input) || !is_dense(weights) || !has_vector_rows(node) ||
        weights.ne[0] > kMostTaps)
        return nullptr;
    return over_channels(
        threads, node.ne[0], node.ne[2], [&](int64_t sequence, int64_t first, int64_t count) {
            kernels.convolve({element<float>(input, first, sequence),
                              element<float>(weights, first, 0), static_cast<int>(weights.ne[0]),
                              count, node.ne[1], element<float>(node, 0, sequence) + first,
                              node.nb[1] / sizeof(float)});
        });
}

// ggml gives a row to one thread, and a layer's whole state is one row.
std::unique_ptr<Operation> plan_state_copy(const ggml_tensor& node, int threads) {
    const ggml_tensor &states = *node.src[0], &chosen = *node.src[1];
    if (!is_dense(node) || !is_dense(states) || !ggml_is_matrix(&states) ||
        !ggml_is_vector(&chosen) || !has_plain_rows(chosen, GGML_TYPE_I32) ||
        node.ne[0] < 4 * kCopiedInTask) {
        return nullptr;
    }
    const int64_t parts = divide_up(node.ne[0], kCopiedInTask);
    return make_loop(threads, parts * node.ne[1], 1, [&, parts](int64_t task) {
        const int64_t row = task / parts, first = task % parts * kCopiedInTask;
        const int32_t from = static_cast<const int32_t*>(chosen.data)[row];
        std::copy_n(element<float>(states, from, 0) + first,
                    std::min(kCopiedInTask, node.ne[0] - first),
                    element<float>(node, row, 0) + first);
    });
}

struct States {
    const float* before;
    float* after;
};

// The node holds the outputs, [sequences][tokens][heads][width], and then room for the new states.
void run_delta_net(const FloatKernels& kernels, const ggml_tensor& node, States states,
                   int64_t sequence, int64_t head, int64_t first_row) {
    const ggml_tensor &q = *node.src[0], &k = *node.src[1], &v = *node.src[2];
    const ggml_tensor &gate = *node.src[3], &rate = *node.src[4];
    const int64_t width = v.ne[0], heads = v.ne[1], tokens = v.ne[2], sequences = v.ne[3];
    const int64_t state_at = ((sequence * heads + head) * width + first_row) * width;
    float* outputs = static_cast<float*>(node.data);
    float decay[kWidestState];
    DeltaStep step{};
    step.width = static_cast<int>(width);
    step.rows = static_cast<int>(std::min(kStateRowsInTask, width - first_row));
    step.scale = 1 / std::sqrt(static_cast<float>(width));
    step.decay = decay;
    step.before = states.before + state_at;
    step.after = states.after + state_at;
    for (int64_t token = 0; token < tokens; ++token, step.before = step.after) {
        const float* logarithms = element<float>(gate, head, token, sequence);
        if (gate.ne[0] == 1) {
            std::fill_n(decay, width, std::exp(*logarithms));
        } else {
            std::transform(logarithms, logarithms + width, decay,
                           [](float x) { return std::exp(x); });
        }
        step.query = element<float>(q, head % q.ne[1], token, sequence / (sequences / q.ne[3]));
        step.key = element<float>(k, head % k.ne[1], token, sequence / (sequences / k.ne[3]));
        step.value = element<float>(v, head, token, sequence) + first_row;
        step.rate = *element<float>(rate, head, token, sequence);
        step.output = outputs + ((sequence * tokens + token) * heads + head) * width + first_row;
        step.next_query = q.nb[2];
        step.next_key = k.nb[2];
        step.next_value = v.nb[2];
        kernels.delta_step(step);
    }
}

class DeltaNet final : public Operation {
  public:
    DeltaNet(const FloatKernels& kernels, const ggml_tensor& node, const StateHome* home,
             int threads)
        : kernels_(kernels), node_(node), home_(home), tasks_(threads) {
        rewind();
    }

    int phases() const override { return 1; }
    size_t scratch_bytes() const override { return 0; }

    void rewind() override {
        tasks_.rewind();
        float* const after_outputs = static_cast<float*>(node_.data) + ggml_nelements(node_.src[2]);
        states_ = home_ ? States{home_->before(), home_->after()}
                        : States{static_cast<float*>(node_.src[5]->data), after_outputs};
    }

    void run(int, int thread, char*) override {
        const ggml_tensor& v = *node_.src[2];
        const int64_t parts = divide_up(v.ne[0], kStateRowsInTask), heads = v.ne[1];
        tasks_.run(parts * heads * v.ne[3], 1, thread, [&](int64_t task) {
            run_delta_net(kernels_, node_, states_, task / parts / heads, task / parts % heads,
                          task % parts * kStateRowsInTask);
        });
    }

  private:
    const FloatKernels& kernels_;
    const ggml_tensor& node_;
    const StateHome* home_;
    States states_{};
    Tasks tasks_;
};

}  // namespace

bool covers_delta_net(const ggml_tensor& node) {
    if (node.op != GGML_OP_GATED_DELTA_NET) return false;
    const ggml_tensor& v = *node.src[2];
    const bool keeps_earlier_states = node.op_params[0] != 1;
    return !keeps_earlier_states && has_vector_rows(v) && v.ne[0] <= kWidestState &&
           has_vector_rows(*node.src[0]) && has_vector_rows(*node.src[1]) && is_dense(*node.src[5]);
}

std::unique_ptr<Operation> plan_delta_net(const Isa& isa, const ggml_tensor& node,
                                          const StateHome* home, int threads) {
    return std::make_unique<DeltaNet>(*isa.floats, node, home, threads);
}

std::unique_ptr<Operation> plan_recurrent(const Isa& isa, const ggml_tensor& node, int threads) {
    if (node.op == GGML_OP_GET_ROWS) return plan_state_copy(node, threads);
    if (node.op == GGML_OP_CONCAT) return plan_history(*isa.floats, node, threads);
    if (node.op == GGML_OP_SSM_CONV) return plan_convolution(*isa.floats, node, threads);
    return nullptr;
}

}  // namespace samovar::kernels
