#include "repacking.h"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "ggml-cpp.h"

namespace samovar {
namespace {

// The question that llama.cpp's loader asks: can this buffer type hold a matrix to multiply by?
bool holds(ggml_backend_dev_t cpu, ggml_backend_buffer_type_t buffer_type, ggml_type type) {
    constexpr int kSide = 256;
    const ggml_context_ptr graph(ggml_init({4 * ggml_tensor_overhead(), nullptr, true}));
    const ggml_backend_buffer_ptr buffer(ggml_backend_buft_alloc_buffer(buffer_type, 0));
    ggml_tensor* weights = ggml_new_tensor_2d(graph.get(), type, kSide, kSide);
    ggml_tensor* input = ggml_new_tensor_2d(graph.get(), GGML_TYPE_F32, kSide, kSide);
    weights->buffer = buffer.get();
    return ggml_backend_dev_supports_op(cpu, ggml_mul_mat(graph.get(), weights, input));
}

bool names(std::string_view quantization, ggml_type type) {
    if (ggml_blck_size(type) == 0) return false;  // a type that ggml has retired
    const std::string_view name = ggml_type_name(type);
    const auto same = [](char a, char b) { return std::tolower(a) == std::tolower(b); };
    return std::ranges::equal(quantization.substr(0, name.size()), name, same);
}

}  // namespace

bool is_repacked(const std::string& quantization) {
    ggml_backend_dev_t cpu = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    const auto extra_buffer_types =
        reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(ggml_backend_reg_get_proc_address(
            ggml_backend_dev_backend_reg(cpu), "ggml_backend_dev_get_extra_bufts"));
    for (int index = 0; extra_buffer_types && index < GGML_TYPE_COUNT; ++index) {
        const auto type = static_cast<ggml_type>(index);
        if (!names(quantization, type)) continue;
        for (auto* each = extra_buffer_types(cpu); each && *each; ++each) {
            if (holds(cpu, *each, type)) return true;
        }
    }
    return false;
}

}  // namespace samovar
