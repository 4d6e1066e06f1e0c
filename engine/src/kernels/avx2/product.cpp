#include "k_formats.h"
#include "plain_formats.h"

namespace samovar::kernels::avx2 {
namespace {

template <typename Input>
void pack_column(const float* input, int64_t blocks, void* packed, int stride) {
    for (int64_t b = 0; b < blocks; ++b) {
        pack(input + b * Input::kValues, static_cast<Input*>(packed)[b * stride]);
    }
}

// With kColumns known, the sums stay in registers. Zero means any number.
template <typename Format, int kColumns>
void multiply_panels(const ProductTask task) {
    const int columns = kColumns ? kColumns : task.columns;
    const size_t ahead = task.spread == 1 ? kPanelRows * task.row_bytes : kAhead;
    for (int64_t panel = task.first_panel; panel < task.end_panel; ++panel) {
        const int64_t first = task.spread == 1 ? panel * kPanelRows : panel;
        const char* rows[kPanelRows];
        int count = 0;
        SAMOVAR_UNROLL
        for (int r = 0; r < kPanelRows; ++r) {
            const int64_t row = first + r * task.spread;
            count += row < task.rows;
            rows[r] = task.weights + (row < task.rows ? row : first) * task.row_bytes;
        }
        __m256i whole[kColumns ? kColumns : kMaxColumns];
        __m256 results[kColumns ? kColumns : kMaxColumns];
        for (int c = 0; c < columns; ++c) results[c] = _mm256_setzero_ps();
        const auto* inputs = static_cast<const typename Format::Input*>(task.packed);
        constexpr bool kDirect = kColumns == 1 && requires { Format::add_one; };
        __m256 across[kPanelRows] = {};
        for (int64_t b = 0; b < task.blocks; ++b) {
            if constexpr (kDirect) {
                Format::add_one(rows, b * Format::kBytes, inputs[b], across, results[0]);
            } else {
                prefetch<Format::kBytes>(rows, kPanelRows, b * Format::kBytes, ahead);
                Format::add(rows, b * Format::kBytes, inputs + b * columns, columns, whole,
                            results);
            }
        }
        if (kDirect) results[0] = _mm256_add_ps(results[0], totals(across));
        for (int c = 0; c < columns; ++c) {
            float* output = task.outputs[c] + first;
            if (task.spread == 1 && count == kPanelRows) {
                _mm256_storeu_ps(output, results[c]);
                continue;
            }
            float lanes[kPanelRows];
            _mm256_storeu_ps(lanes, results[c]);
            for (int r = 0; r < count; ++r) output[r * task.spread] = lanes[r];
        }
    }
}

template <typename Format>
void multiply(const ProductTask& task) {
    if (task.columns == 1) return multiply_panels<Format, 1>(task);
    multiply_panels<Format, 0>(task);
}

template <typename Format>
constexpr ProductKernel kKernel{sizeof(typename Format::Input), pack_column<typename Format::Input>,
                                multiply<Format>};

}  // namespace

const ProductKernel* product(ggml_type weights) {
    switch (weights) {
        case GGML_TYPE_Q4_K:
            return &kKernel<ScaleAndMin<false>>;
        case GGML_TYPE_Q5_K:
            return &kKernel<ScaleAndMin<true>>;
        case GGML_TYPE_Q6_K:
            return &kKernel<Q6K>;
        case GGML_TYPE_Q4_0:
            return &kKernel<Biased<false>>;
        case GGML_TYPE_Q5_0:
            return &kKernel<Biased<true>>;
        case GGML_TYPE_Q8_0:
            return &kKernel<Q8>;
        default:
            return nullptr;
    }
}

}  // namespace samovar::kernels::avx2
