// One column by Q3_K, which has the most instructions for each byte. Two strips share each load of
// the inputs. The codes of odd groups stay where they are, at 8 times their value, and counts stay
// in the top of their words. The result is that of the plain kernel, bit for bit.
#pragma once

#include "../along_rows/two.h"
#include "../simd/quantized_products.h"
#include "layout.h"

namespace samovar::kernels {
namespace {

template <typename Format>
struct ThreeBits {
    using Column = Input<kSchemeOf<Format>>;
    using Codes = typename Format::Coarse;

    static void pack(const float* values, int count, void* packed) {
        kPackFor<Format>(values, count, packed);
        uint32_t* unbias = static_cast<Column*>(packed)->unbias;
        for (int odd = 1; odd < Format::kGroups; odd += 2)
            unbias[odd] = (unbias[odd] & 0x1FFF1FFF) << 3;
    }

    static SAMOVAR_INLINE Ints eighths(Ints words) { return _mm256_srai_epi16(words, 3); }

    // Of `block` and the next, in 256ths of their units.
    static SAMOVAR_INLINE Two sums_of(Block block, const Column& input) {
        Two total = splat32(0), counts = total;
        SAMOVAR_UNROLL
        for (int group = 0; group < Format::kGroups; group += 2) {
            const int at = group % 4;
            if (at == 0) {
                counts = {in_order(Format::four_counts(block, group)),
                          in_order(Format::four_counts(Format::after(block, 1), group))};
                prefetch_near(beyond(block.head, 384 + 16 * group));
            }
            SAMOVAR_UNROLL
            for (int line = group / 2 * 3; line < group / 2 * 3 + 3; ++line)
                prefetch_near(beyond(block.coarse[line % 4], 384 + line / 4 * 64));
            Two even = splat_at(input.unbias + group), odd = splat_at(input.unbias + group + 1);
            Two fourth = total;
            SAMOVAR_UNROLL
            for (int i = 0; i < 4; ++i) {
                Two sixes = fourth;
                if (i < 3) {
                    sixes = loaded<load32>(
                        {Codes::address(block.coarse, group / 2 * 3 + i), Codes::kBytes});
                    const Two part = shifted(sixes, 2 * i - 6);  // as in `fourth_six`
                    fourth = both<in_order<Ints>>(i ? fourth ^ part : part);
                }
                const int8_t* const values = input.values + 16 * group + 4 * i;
                const Two low = both<pair_products>(sixes & splat8(7), splat_at(values));
                const Two high = both<pair_products>(sixes & splat8(56), splat_at(values + 16));
                even = both<add16>(even, low), odd = both<add16>(odd, high);
            }
            const auto count = [&](int byte) SAMOVAR_INLINE_LAMBDA {
                return Two{pick(counts.first, kNone, byte, kNone, byte),
                           pick(counts.second, kNone, byte, kNone, byte)};
            };
            even = both<word_products>(even, count(at));
            odd = both<word_products>(odd, both<eighths>(count(at + 1)));
            total = both<add32>(group ? both<add32>(total, even) : even, odd);
        }
        return total;
    }

    static void multiply(const ProductTask& given) {
        const ProductTask task = given;
        const Layout<Format> layout(task);
        for (int64_t strip = 2 * task.first_panel; strip < 2 * task.end_panel; strip += 2) {
            Floats results[2] = {};
            const auto* input = static_cast<const Column*>(task.packed);
            Block block = layout.chunk(strip, 0);
            for (int64_t at = 0; at < task.length; at += kChunk, ++input) {
                const Two sums = sums_of(block = afresh(block), *afresh(input));
                SAMOVAR_UNROLL
                for (int s = 0; s < 2; ++s, block = Format::after(block, 1)) {
                    const Floats unit = Format::unit_of(block) * splat(1.0f / 256);
                    results[s] = multiply_add(to_floats(s ? sums.second : sums.first) * unit,
                                              splat(input->scales[0]), results[s]);
                }
            }
            for (int s = 0; s < 2; ++s) layout.place(strip + s).put(task, 0, results[s]);
        }
    }

    static constexpr ProductKernel kKernel{sizeof(Column), 2 * kLanes, pack, multiply};
};

}  // namespace
}  // namespace samovar::kernels
