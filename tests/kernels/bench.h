// Tensors for checking one node. Each has an allocation of its own, so that AddressSanitizer sees
// any access past it.
#pragma once

#include <array>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "ggml-cpp.h"
#include "ggml-impl.h"
#include "program.h"

using Floats = std::vector<float>;
using Shape = std::array<int64_t, 4>;

class Bench {
  public:
    explicit Bench(unsigned seed) : chance_(seed) {}

    static inline const samovar::kernels::Isa* isa = nullptr;
    size_t steps = 0;  // of the last graph
    samovar::kernels::RearrangedWeights rearranged;

    void rearrange(const ggml_tensor* weights, bool gives_logits) {
        rearranged.add(*isa, *weights, gives_logits);
        while (rearranged.advance(SIZE_MAX)) continue;
        std::memset(weights->data, 0xFF, ggml_nbytes(weights));  // so only the copy gives a result
    }

    ggml_context* context() const { return context_.get(); }

    template <typename T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[between(0, choices.size() - 1)];
    }
    int between(int low, int high) { return std::uniform_int_distribution(low, high)(chance_); }
    uint32_t bits() { return chance_(); }

    Floats noise(int64_t count, float deviation = 1) {
        Floats values(count);
        for (float& value : values) value = std::normal_distribution(0.0f, deviation)(chance_);
        return values;
    }

    ggml_tensor* allocate(ggml_tensor* tensor) {
        // All ones is a NaN, so what is left unwritten cannot pass.
        tensor->data = memory_.emplace_back(ggml_nbytes(tensor), '\xFF').data();
        return tensor;
    }

    // `values` become what the type can hold.
    ggml_tensor* tensor(ggml_type type, Shape shape, Floats& values) {
        ggml_tensor* made = allocate(ggml_new_tensor(context(), type, 4, shape.data()));
        ggml_quantize_chunk(type, values.data(), made->data, 0, ggml_nrows(made), shape[0],
                            nullptr);
        if (type != GGML_TYPE_F32) {
            ggml_get_type_traits(type)->to_float(made->data, values.data(), values.size());
        }
        return made;
    }

    ggml_tensor* random(Shape shape, Floats& values, float deviation = 1) {
        values = noise(shape[0] * shape[1] * shape[2] * shape[3], deviation);
        return tensor(GGML_TYPE_F32, shape, values);
    }

    // `before` is another node to compute first. The result is that of the plan's second run.
    Floats compute(ggml_tensor* node, int threads, ggml_tensor* before = nullptr) {
        ggml_cgraph* graph = ggml_new_graph(context());
        graph->uid = 1;
        if (before) ggml_build_forward_expand(graph, allocate(before));
        ggml_build_forward_expand(graph, allocate(node));
        const ggml_backend_ptr cpu(
            ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr));
        reinterpret_cast<ggml_backend_set_n_threads_t>(ggml_backend_reg_get_proc_address(
            ggml_backend_reg_by_name("CPU"), "ggml_backend_set_n_threads"))(cpu.get(), threads);
        samovar::kernels::StreamChoice streams(between(0, 1));
        samovar::kernels::Program program(*isa, streams, &rearranged);
        program.compute(*graph, cpu.get(), threads);
        std::memset(node->data, 0xFF, ggml_nbytes(node));
        graph->n_nodes = 0;  // so that only the plan that was kept can give the result
        program.compute(*graph, cpu.get(), threads);
        steps = program.steps();
        const auto* values = static_cast<const float*>(node->data);
        return {values, values + ggml_nelements(node)};
    }

  private:
    std::mt19937 chance_;
    std::vector<std::vector<char>> memory_;
    ggml_context_ptr context_{ggml_init({1 << 18, nullptr, true})};
};

// Rows of any bytes, with scales that are numbers. `values` become what they stand for.
ggml_tensor* make_weights(Bench& bench, ggml_type type, Shape shape, Floats& values);

// Each gives the largest error of one seeded case, as a share of what is allowed.
using Check = double(unsigned seed, ggml_type type);
Check check_product, check_one_column, check_tall_product, check_product_pair, check_experts,
    check_attention, check_norm, check_activation, check_convolution, check_delta_net,
    check_state_copy, check_rearranged_product, check_rearranged_experts, check_lookup,
    check_screening, check_screening_alarm;
// These give the share of the threads' time that is idle.
Check check_product_division, check_attention_division;

inline double float_error(float result, double plain) {
    return std::abs(result - plain) / (2e-5 * (1 + std::abs(plain)));
}

inline double worse(double so_far, double error) {
    return std::isnan(error) ? INFINITY : std::max(so_far, error);
}
