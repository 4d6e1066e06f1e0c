// A format's blocks as `decode` gives them, in about as many bits as the file has. A lane is a row
// already, so reading them takes a shift and a mask.
//
// The block of a strip has three parts, and each part lies in streams of its own:
//
//     head      the scales' units as 16-bit floats, and the counts of steps
//     coarse    the upper bits of the codes
//     fine      the lower bits, which a rough product leaves unread
#pragma once

#include "../simd/k_formats.h"
#include "../simd/walk.h"
#include "fields.h"

namespace samovar::kernels {
namespace {

// Vector i of a block is in stream i % kStreams. Zen 3 reads one stream at 60% of the rate of four.
template <int kVectors, int kMostStreams>
struct Part {
    static constexpr int kStreams = kVectors ? lesser(kVectors, kMostStreams) : 1;
    static constexpr size_t kBytes = kVectors / kStreams * sizeof(Ints);  // of a block, in a stream

    // An odd number of lines, so that streams do not compete for places in the cache.
    static size_t stride(int64_t blocks) { return ((blocks * kBytes / 64 + 1) | 1) * 64; }

    static SAMOVAR_INLINE const char* address(Rows streams, int vector) {
        return streams[vector % kStreams] + vector / kStreams * sizeof(Ints);
    }

    template <int kCount>
    static SAMOVAR_INLINE void load(Rows streams, int first, Ints* vectors) {
        SAMOVAR_UNROLL
        for (int i = 0; i < kCount; ++i) vectors[i] = in_order(load32(address(streams, first + i)));
    }
};

struct Block {
    const char* head;
    Rows coarse, fine;
};

SAMOVAR_INLINE Block afresh(Block block) {
    return {afresh(block.head),
            {afresh(block.coarse.first), afresh(block.coarse.stride)},
            {afresh(block.fine.first), afresh(block.fine.stride)}};
}

// Where codes come from a table, what is stored is a place among its levels, which rise.
template <typename Source>
constexpr const int8_t* kLevelsOf = nullptr;
template <>
constexpr const int8_t* kLevelsOf<IQ4NL> = kCodebooks.iq4;
template <>
constexpr const int8_t* kLevelsOf<IQ4XS> = kCodebooks.iq4;
template <>
constexpr const int8_t* kLevelsOf<MXFP4> = kCodebooks.rising_fp4;

// kStepBits is for blocks of 256.
template <typename Source, int kCoarseBits, int kFineBits, int kStepBits = 0>
struct Rearranged {
    using Original = Source;
    static constexpr Coding kCoding = Source::kCoding;
    static constexpr int kCoarse = kCoarseBits, kFine = kFineBits, kSteps = kStepBits;
    static constexpr bool kHasLevels = kCoding.high - kCoding.low >= 1 << (kCoarse + kFine);
    static constexpr bool kUnitIsPower = std::is_same_v<Source, MXFP4>;
    static constexpr int kGroups = kCoding.span / kCoding.group, kRuns = kCoding.span / 32;
    // Vectors of a byte for each group: the scales, and then the offsets.
    static constexpr int kCounts = kGroups / 4 * (1 + kCoding.offset);
    static constexpr int kCountVectors = (kCounts * kSteps + 7) / 8;
    static constexpr int kCountBias = kCoding.offset || kSteps == 8 ? 0 : 1 << kSteps >> 1;
    static constexpr size_t kUnitBytes = kLanes * (kUnitIsPower ? 1 : kCoding.offset ? 4 : 2);
    static constexpr size_t kHeadBytes = kUnitBytes + kCountVectors * sizeof(Ints);
    static constexpr size_t kBytes = Source::kBytes;
    using Coarse = Part<kRuns * kCoarse, 4>;
    using Fine = Part<kRuns * kFine, 2>;

    static SAMOVAR_INLINE Block after(Block block, int64_t count) {
        return {block.head + count * kHeadBytes, block.coarse + count * Coarse::kBytes,
                block.fine + count * Fine::kBytes};
    }

    // Which of a run's vectors of codes a field has. With 3 bits, its two groups take turns.
    static constexpr int vector_in(int field) {
        return kCoarse == 3 ? field % 2 * 4 + field / 2 : field;
    }

    static SAMOVAR_INLINE Floats unit_of(Block block) {
        if (kUnitIsPower) return MXFP4::scale(shifted(widen_bytes(block.head), 23));
        return load_halves(block.head);
    }

    static SAMOVAR_INLINE Ints four_counts(Block block, int group) {
        Ints packed[kCountVectors];
        SAMOVAR_UNROLL
        for (int i = 0; i < kCountVectors; ++i)
            packed[i] = load32(block.head + kUnitBytes + i * sizeof(Ints));
        return add8(field<kSteps>(packed, group / 4), splat8(-kCountBias));
    }

    static SAMOVAR_INLINE void take(Block block, int group, const Ints* codes, Floats unit,
                                    auto& sink) {
        if constexpr (kGroups == 1) {
            sink.take(0, codes, unit, zeros());
        } else {
            const Ints counts = four_counts(block, group);
            if constexpr (kCoding.offset) {
                sink.take(group, codes, byte_steps(unit, counts, group % 4),
                          FourOffsets{load_halves(block.head + 2 * kLanes),
                                      four_counts(block, kGroups + group)});
            } else {
                sink.take(group, codes, signed_steps(unit, counts, group % 4), zeros());
            }
        }
    }

    // Roughly, the codes are their coarse bits alone, unsigned, and the unit is that much larger.
    template <bool kRoughly = false>
    static SAMOVAR_INLINE void decode(Block block, auto& sink) {
        const Floats unit = unit_of(block) * splat(kRoughly ? 1 << kFine : 1);
        SAMOVAR_UNROLL
        for (int run = 0; run < kRuns; ++run) {
            Ints coarse[kCoarse], fine[kFine + 1], codes[8];
            Coarse::template load<kCoarse>(block.coarse, run * kCoarse, coarse);
            if (!kRoughly) Fine::template load<kFine>(block.fine, run * kFine, fine);
            SAMOVAR_UNROLL
            for (int i = 0; i < 8; ++i) {
                Ints& code = codes[vector_in(i)];
                code = field<kCoarse>(coarse, i, kRoughly ? 0 : kFine);
                if (kRoughly && kCoding.is_signed()) code = code ^ splat8(1 << kCoarse >> 1);
                if (kFine && !kRoughly) code = code | field<kFine>(fine, i);
                if constexpr (kHasLevels)
                    code = shuffled(add8(splat128(kLevelsOf<Source>), splat8(kCoding.bias)), code);
            }
            SAMOVAR_UNROLL
            for (int at = 0; at < 32; at += kCoding.group)
                take(block, (32 * run + at) / kCoding.group, codes + at / 4, unit, sink);
        }
    }
};

// Two strips take turns, chunk by chunk. So tiles, which decode two, read each stream in order.
constexpr int kStripsInTurn = 2;

template <typename Layout>
struct StripOf {
    const Layout& layout;
    int64_t number;
};

// Where the blocks of a rearranged matrix are. It stands for a Walk.
template <typename Format>
class Layout {
  public:
    using Source = StripOf<Layout>;

    Layout(const char* data, int64_t rows, int64_t length) : rows_(rows), length_(length) {
        const int64_t blocks = strips() * length / Format::kCoding.span;
        first_.coarse = {data, Format::Coarse::stride(blocks)};
        first_.fine = {beyond(data, Format::Coarse::kStreams * first_.coarse.stride),
                       Format::Fine::stride(blocks)};
        first_.head = beyond(first_.fine.first, Format::Fine::kStreams * first_.fine.stride);
        end_ = beyond(first_.head, blocks * Format::kHeadBytes);
    }
    explicit Layout(const ProductTask& task) : Layout(task.weights, task.rows, task.length) {}

    const char* end() const { return end_; }
    int64_t strips() const { return ((rows_ - 1) / (kStripsInTurn * kLanes) + 1) * kStripsInTurn; }
    StripPlace place(int64_t strip) const { return neighbours<kLanes>(strip, rows_); }
    Source rows(int64_t strip) const { return {*this, strip}; }
    Source rows(StripPlace at) const { return rows((at.first + at.skip) / kLanes); }
    int count(int64_t at) const { return static_cast<int>(lesser<int64_t>(kChunk, length_ - at)); }

    // The first block of the chunk that begins at weight `at`.
    SAMOVAR_INLINE Block chunk(int64_t strip, int64_t at) const {
        const int64_t turn = strip & (kStripsInTurn - 1);
        const size_t weights = (strip - turn) * length_ + kStripsInTurn * at + turn * count(at);
        return Format::after(first_, weights / Format::kCoding.span);
    }

    // The CPU's own prefetching follows these streams best.
    Lookahead lookahead(const ProductTask&, int) const { return {nullptr, 0, 0, 0}; }

    SAMOVAR_INLINE void prefetch_after(StripPlace place, int64_t at) const {
        constexpr int kBlocks = kChunk / Format::kCoding.span;
        prefetch(Format::after(chunk(rows(place).number, at), kStripsInTurn * kBlocks));
    }

    static SAMOVAR_INLINE void prefetch(Block chunk) {
        const auto ask = [](Rows streams, int count, size_t bytes) SAMOVAR_INLINE_LAMBDA {
            for (int s = 0; s < count; ++s) {
                for (size_t i = 0; i < bytes * kChunk / Format::kCoding.span; i += 64)
                    prefetch_near(beyond(streams[s], i));
            }
        };
        ask({chunk.head, 0}, 1, Format::kHeadBytes);
        ask(chunk.coarse, Format::Coarse::kStreams, Format::Coarse::kBytes);
        ask(chunk.fine, Format::Fine::kStreams, Format::Fine::kBytes);
    }

  private:
    int64_t rows_, length_;
    Block first_;
    const char* end_;
};

template <typename Format, typename Work>
SAMOVAR_INLINE void for_blocks(StripOf<Layout<Format>> strip, size_t first, int count, Work work) {
    const Block block = afresh(strip.layout.chunk(strip.number, first));
    if (Format::kCoding.span == kChunk) return work(0, block);
    for (int b = 0; b < count / Format::kCoding.span; ++b) work(b, Format::after(block, b));
}

}  // namespace
}  // namespace samovar::kernels
