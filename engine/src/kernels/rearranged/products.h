// The kernels for rearranged weights. Their arithmetic is that of the transposing kernels.
#pragma once

#include "../simd/widened_products.h"
#include "copying.h"
#include "three_bits.h"

namespace samovar::kernels {
namespace {

// The coarse bits, with the fine ones taken for their mean.
template <typename Stored>
struct Rough : Stored {
    static constexpr int kHalf = 1 << Stored::kCoarse >> 1, kParts = 2 << Stored::kFine;
    static constexpr Coding kCoding{Stored::kCoding.group, Stored::kCoding.span, -kHalf, kHalf,
                                    kHalf};
    static constexpr auto kPack =
        pack_bytes<scheme_of(kCoding), kHalf * kParts - kParts / 2 + 1, false, kParts>;

    static SAMOVAR_INLINE void decode(Block block, auto& sink) {
        Stored::template decode<true>(block, sink);
    }
};

template <typename Format>
void multiply_rearranged(const ProductTask& given) {
    const ProductTask task = given;
    const Layout<Format> layout(task);
    Lookahead none = layout.lookahead(task, 1);
    // A lone strip is no stream for the CPU to follow.
    for (int64_t at = 0; task.end_panel - task.first_panel == 1 && at < task.length; at += kChunk)
        layout.prefetch(layout.chunk(task.first_panel, at));
    for (int64_t first = task.first_panel, end; first < task.end_panel; first = end) {
        end = lesser((first / kStripsInTurn + 1) * kStripsInTurn, task.end_panel);
        Floats results[kStripsInTurn] = {};
        const auto* input = static_cast<const Input<kSchemeOf<Format>>*>(task.packed);
        for (int64_t at = 0; at < task.length; at += kChunk, ++input) {
            for (int64_t strip = first; strip < end; ++strip) {
                Floats result = results[strip - first];
                add_chunk_directly<Format, 1>(layout.rows(strip), at, layout.count(at), input, 1,
                                              none, &result);
                results[strip - first] = result;
            }
        }
        for (int64_t strip = first; strip < end; ++strip)
            layout.place(strip).put(task, 0, results[strip - first]);
    }
}

template <typename Format>
constexpr RearrangedKernels rearranged_kernels() {
    constexpr ProductKernel kOne{sizeof(Input<kSchemeOf<Format>>), kLanes, kPackFor<Format>,
                                 multiply_rearranged<Format>};
    RearrangedKernels kernels{
        [](int64_t rows, int64_t length) {
            return reinterpret_cast<size_t>(Layout<Format>(nullptr, rows, length).end());
        },
        rearrange_rows<Format>,
        read_row<Format>,
        with_many<Format, Layout<Format>>(quantized_kernels<Format, Layout<Format>>(kOne)),
        {}};
    if constexpr (Format::kCoarse == 3) kernels.products.few = ThreeBits<Format>::kKernel;
    if constexpr (Format::kFine > 1) {
        kernels.rough = {sizeof(Input<kSchemeOf<Rough<Format>>>), kLanes, Rough<Format>::kPack,
                         multiply_rearranged<Rough<Format>>};
    }
    return kernels;
}

template <typename Source, auto... kBits>
constexpr RearrangedKernels kRearranged = rearranged_kernels<Rearranged<Source, kBits...>>();

const RearrangedKernels* rearranged(ggml_type weights, bool gives_logits) {
    // clang-format off
    switch (weights) {
        case GGML_TYPE_Q4_0: return &kRearranged<Linear<false, false>, 4, 0>;
        case GGML_TYPE_Q5_0: return &kRearranged<Linear<true, false>, 4, 1>;
        case GGML_TYPE_Q8_0: return gives_logits ? &kRearranged<Q8, 4, 4> : &kRearranged<Q8, 8, 0>;
        case GGML_TYPE_IQ4_NL: return &kRearranged<IQ4NL, 4, 0>;
        case GGML_TYPE_MXFP4: return &kRearranged<MXFP4, 4, 0>;
        case GGML_TYPE_Q2_K: return &kRearranged<Q2K, 2, 0, 4>;
        case GGML_TYPE_Q3_K: return &kRearranged<Q3K, 3, 0, 6>;
        case GGML_TYPE_Q4_K: return &kRearranged<ScaleAndMin<false>, 4, 0, 6>;
        case GGML_TYPE_Q5_K: return &kRearranged<ScaleAndMin<true>, 5, 0, 6>;
        case GGML_TYPE_Q6_K: return gives_logits ? &kRearranged<Q6K, 4, 2, 8> : &kRearranged<Q6K, 6, 0, 8>;
        case GGML_TYPE_IQ4_XS: return &kRearranged<IQ4XS, 4, 0, 8>;
        default: return nullptr;
    }
    // clang-format on
}

}  // namespace
}  // namespace samovar::kernels
