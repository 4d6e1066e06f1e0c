// Into the rearranged layout, and out of it as floats. Both go by way of a decoded strip.
#pragma once

#include "../simd/quantized_products.h"
#include "layout.h"

namespace samovar::kernels {
namespace {

template <typename Format, typename Source>
void decode_plainly(Source source, int64_t at, int count, Strip& strip) {
    Lookahead none(nullptr, 0, 0, 0);
    decode_strip<Format>(source, at, count, {none, 0}, strip);
}

// Of a word in each lane, with its sign.
SAMOVAR_INLINE Floats word_value(Floats lanes, int word) {
    return to_floats(word_products(bits_of(lanes), splat32(1 << 16 * word)));
}

template <typename Format>
SAMOVAR_INLINE Floats scale_of(const Strip& strip, int group) {
    const Floats factor = strip.scales[group];
    return Format::kGroups == 1 ? factor : strip.unit * word_value(factor, 0);
}

template <typename Format>
SAMOVAR_INLINE void store_head(const Strip& strip, int block, char* head) {
    const auto store_halves = [head](int number, Floats values) SAMOVAR_INLINE_LAMBDA {
        _mm_storeu_si128(reinterpret_cast<__m128i*>(head) + number, _mm256_cvtps_ph(values, 0));
    };
    if (Format::kUnitIsPower) {
        const Ints powers = shifted(bits_of(strip.scales[block] * splat(2)), -23);
        for (int r = 0; r < kLanes; ++r) head[r] = *beyond(&powers, 4 * r);
    } else {
        store_halves(0, Format::kGroups == 1 ? strip.scales[block] : strip.unit);
    }
    if (Format::kCoding.offset) store_halves(1, strip.offset_unit);
    if constexpr (Format::kGroups > 1) {
        Ints packed[Format::kCountVectors] = {};
        for (int first = 0; first < 4 * Format::kCounts; first += 4) {
            Ints counts = splat32(0);
            for (int i = 0; i < 4; ++i) {
                const int group = (first + i) % Format::kGroups;
                const Ints count = first < Format::kGroups
                                       ? bits_of(strip.scales[group])
                                       : shifted(bits_of(strip.offsets[group & ~1]), i % 2 * -16);
                counts = counts | shifted(count & splat32(0xFF), 8 * i);
            }
            set_field<Format::kSteps>(packed, first / 4, add8(counts, splat8(Format::kCountBias)));
        }
        memcpy(head + Format::kUnitBytes, packed, sizeof packed);
    }
}

SAMOVAR_INLINE Ints place_among(const int8_t* rising_levels, Ints values) {
    Ints places = splat32(0);
    SAMOVAR_UNROLL
    for (int i = 0; i < 15; ++i)
        places = _mm256_sub_epi8(places, _mm256_cmpgt_epi8(values, splat8(rising_levels[i])));
    return places;
}

template <typename Format>
SAMOVAR_INLINE void store_codes(const Ints* codes, Block block) {
    const auto put = [](const char* at, Ints vector) { store_ints(const_cast<char*>(at), vector); };
    for (int run = 0; run < Format::kRuns; ++run) {
        Ints coarse[Format::kCoarse] = {}, fine[Format::kFine + 1] = {};
        SAMOVAR_UNROLL
        for (int i = 0; i < 8; ++i) {
            Ints code = codes[8 * run + Format::vector_in(i)];
            if constexpr (Format::kHasLevels)
                code = place_among(kLevelsOf<typename Format::Original>,
                                   add8(code, splat8(-Format::kCoding.bias)));
            set_field<Format::kCoarse>(coarse, i, code, Format::kFine);
            if (Format::kFine) set_field<Format::kFine>(fine, i, code);
        }
        for (int i = 0; i < Format::kCoarse; ++i)
            put(Format::Coarse::address(block.coarse, run * Format::kCoarse + i), coarse[i]);
        for (int i = 0; i < Format::kFine; ++i)
            put(Format::Fine::address(block.fine, run * Format::kFine + i), fine[i]);
    }
}

template <typename Format>
void rearrange_rows(const RearrangingTask& task) {
    const Layout<Format> layout(task.to, task.rows, task.length);
    const int64_t end = task.end_row < task.rows ? task.end_row / kLanes : layout.strips();
    Strip strip;
    for (int64_t number = task.first_row / kLanes; number < end; ++number) {
        const int64_t first = layout.place(number).first;
        const Rows rows{task.from + first * task.row_bytes, task.row_bytes};
        Floats squares = zeros();
        for (int64_t at = 0; at < task.length; at += kChunk) {
            const int count = layout.count(at);
            decode_plainly<typename Format::Original>(rows, at, count, strip);
            for_blocks<Format>(layout.rows(number), at, count, [&](int b, Block block) {
                store_head<Format>(strip, b, const_cast<char*>(block.head));
                store_codes<Format>(strip.codes + 8 * b, block);
            });
            for (int group = 0; task.deviations && group < count / Format::kCoding.group; ++group) {
                const Floats scale = scale_of<Format>(strip, group);
                squares = multiply_add(scale, scale, squares);
            }
        }
        if (!task.deviations) continue;
        constexpr float kVariance = ((1 << 2 * Format::kFine) - 1) / 12.0f;  // of the fine bits
        const float share = static_cast<float>(Format::kCoding.group) / task.length;
        store(task.deviations + first, square_root(squares * splat(kVariance * share)));
    }
}

template <typename Format>
void read_row(const char* data, int64_t rows, int64_t length, int64_t row, float* output) {
    constexpr Coding kCoding = Format::kCoding;
    using Code = std::conditional_t<kCoding.is_signed(), int8_t, uint8_t>;
    const Layout<Format> layout(data, rows, length);
    const StripPlace place = layout.place(row / kLanes);
    const auto in_lane = [lane = row - place.first](const auto& vector) {
        return beyond(&vector, 4 * lane);
    };
    Strip strip;
    for (int64_t at = 0; at < length; at += kChunk) {
        decode_plainly<Format>(layout.rows(place), at, layout.count(at), strip);
        for (int group = 0; group < layout.count(at) / kCoding.group; ++group) {
            const Floats scales = scale_of<Format>(strip, group);
            const Floats offsets =
                kCoding.offset
                    ? strip.offset_unit * word_value(strip.offsets[group & ~1], group % 2)
                    : zeros();
            const float scale = read<float>(in_lane(scales)),
                        offset = read<float>(in_lane(offsets));
            for (int i = group * kCoding.group; i < (group + 1) * kCoding.group; ++i) {
                const int code = read<Code>(in_lane(strip.codes[i / 4]) + i % 4) - kCoding.bias;
                output[at + i] = kCoding.offset ? scale * code + offset : scale * code;
            }
        }
    }
}

}  // namespace
}  // namespace samovar::kernels
