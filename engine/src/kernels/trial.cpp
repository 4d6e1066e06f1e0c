#include "trial.h"

#include <chrono>
#include <random>

#include "cpu.h"
#include "ggml-cpp.h"
#include "program.h"

namespace samovar::kernels {
namespace {

constexpr int64_t kLength = 2048, kRows = 1024;
// One thread is further from the memory's limit than many are, so it overstates a gap.
constexpr double kAllowanceForOneToken = 1.15;

class Trial {
  public:
    explicit Trial(const Isa& isa) : isa_(isa) {
        cpu_function<ggml_backend_set_n_threads_t>("ggml_backend_set_n_threads")(cpu_.get(), 1);
    }

    ggml_context* context() const { return context_.get(); }

    // In every type, these bytes are ordinary numbers.
    ggml_tensor* filled(ggml_tensor* tensor, ggml_backend_buffer_type_t place = nullptr) {
        allocate(tensor, place);
        std::vector<uint32_t> noise(divide_up(ggml_nbytes(tensor), 4));
        for (uint32_t& four : noise) four = (chance_() & 0x0B0B0B0B) | 0x30303030;
        ggml_backend_tensor_set(tensor, noise.data(), 0, ggml_nbytes(tensor));
        return tensor;
    }

    // As llama.cpp chooses it: the first of ggml's own layouts that takes the product.
    ggml_backend_buffer_type_t layout_for(ggml_type type) {
        ggml_tensor* weights = ggml_new_tensor_2d(context(), type, kLength, kRows);
        const ggml_tensor* node = ggml_mul_mat(
            context(), weights, ggml_new_tensor_2d(context(), GGML_TYPE_F32, kLength, kManyTokens));
        for (ggml_backend_buffer_type_t layout : repacking_layouts()) {
            const ggml_backend_buffer_ptr empty(ggml_backend_buft_alloc_buffer(layout, 0));
            weights->buffer = empty.get();
            if (ggml_backend_dev_supports_op(cpu_device(), node)) return layout;
        }
        return nullptr;
    }

    // Each node's `large` source comes from memory, as it does in a model.
    bool ours_wins(ggml_tensor* ours, ggml_tensor* theirs, int large, bool one_token) {
        ggml_cgraph *our_graph = graph_of(ours), *their_graph = graph_of(theirs);
        StreamChoice streams(false);
        Program program(isa_, streams, nullptr);
        double our_best = INFINITY, their_best = INFINITY;
        for (int round = 0; round < (one_token ? 6 : 3); ++round) {
            streams = StreamChoice(round % 2);
            if (one_token) evict(*ours->src[large]);
            our_best =
                std::min(our_best, seconds([&] { program.compute(*our_graph, cpu_.get(), 1); }));
            if (one_token) evict(*theirs->src[large]);
            their_best = std::min(
                their_best, seconds([&] { ggml_backend_graph_compute(cpu_.get(), their_graph); }));
        }
        return our_best < their_best * (one_token ? kAllowanceForOneToken : 1);
    }

  private:
    void allocate(ggml_tensor* tensor, ggml_backend_buffer_type_t place = nullptr) {
        if (!place) place = ggml_backend_cpu_buffer_type();
        const size_t bytes = ggml_backend_buft_get_alloc_size(place, tensor);
        const auto& buffer = buffers_.emplace_back(ggml_backend_buft_alloc_buffer(place, bytes));
        if (!buffer) throw std::bad_alloc();
        ggml_backend_tensor_alloc(buffer.get(), tensor, ggml_backend_buffer_get_base(buffer.get()));
    }

    ggml_cgraph* graph_of(ggml_tensor* node) {
        if (!node->data) allocate(node);
        ggml_cgraph* graph = ggml_new_graph_custom(context(), 8, false);
        ggml_build_forward_expand(graph, node);
        return graph;
    }

    static void evict(const ggml_tensor& tensor) {
        evict_from_caches(tensor.data, ggml_nbytes(&tensor));
    }

    static double seconds(auto work) {
        const auto began = std::chrono::steady_clock::now();
        work();
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    }

    const Isa& isa_;
    std::minstd_rand chance_;
    ggml_backend_ptr cpu_{ggml_backend_dev_init(cpu_device(), nullptr)};
    ggml_context_ptr context_{ggml_init({1 << 16, nullptr, true})};
    std::vector<ggml_backend_buffer_ptr> buffers_;
};

}  // namespace

Verdict time_products(const Isa& isa, ggml_type type) {
    Trial trial(isa);
    ggml_context* context = trial.context();
    const auto weights = [&] { return ggml_new_tensor_2d(context, type, kLength, kRows); };
    ggml_tensor* ours = trial.filled(weights());
    const ggml_backend_buffer_type_t layout = trial.layout_for(type);
    ggml_tensor* theirs = layout ? trial.filled(weights(), layout) : ours;
    const auto wins = [&](int64_t tokens) {
        ggml_tensor* input =
            trial.filled(ggml_new_tensor_2d(context, GGML_TYPE_F32, kLength, tokens));
        return trial.ours_wins(ggml_mul_mat(context, ours, input),
                               ggml_mul_mat(context, theirs, input), 0, tokens == 1);
    };
    return {wins(1), wins(kManyTokens)};
}

Verdict time_attention(const Isa& isa) {
    Trial trial(isa);
    ggml_context* context = trial.context();
    ggml_tensor* cache = trial.filled(ggml_new_tensor_2d(context, GGML_TYPE_F16, 128, 1024));
    const auto wins = [&](int64_t tokens) {
        ggml_tensor* queries =
            trial.filled(ggml_new_tensor_3d(context, GGML_TYPE_F32, 128, tokens, 2));
        ggml_tensor* node = ggml_flash_attn_ext(context, queries, cache, cache, nullptr, 1, 0, 0);
        return trial.ours_wins(node, node, 1, tokens == 1);
    };
    return {wins(1), wins(kManyTokens)};
}

}  // namespace samovar::kernels
