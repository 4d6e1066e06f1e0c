// A vector from each of two rows. Their instructions alternate, so that one row's run while the
// other's wait, and a constant or an input is loaded once for both.
#pragma once

#include "../simd/lanes.h"

namespace samovar::kernels {
namespace {

struct Two {
    Ints first, second;

    SAMOVAR_INLINE Two(Ints one, Ints other) : first(one), second(other) {}
    SAMOVAR_INLINE Two(Ints shared) : first(in_order(shared)), second(first) {}
};

template <auto kOperation>
SAMOVAR_INLINE Two both(Two a) {
    return {in_order(kOperation(a.first)), in_order(kOperation(a.second))};
}
template <auto kOperation>
SAMOVAR_INLINE Two both(Two a, Two b) {
    return {in_order(kOperation(a.first, b.first)), in_order(kOperation(a.second, b.second))};
}
// A load that is not aligned costs two, so the compiler must not repeat it for each use.
template <auto kLoad>
SAMOVAR_INLINE Two loaded(Rows rows) {
    return {in_order(kLoad(rows[0])), in_order(kLoad(rows[1]))};
}

SAMOVAR_INLINE Two operator&(Two a, Ints mask) { return {a.first & mask, a.second & mask}; }
SAMOVAR_INLINE Two operator^(Two a, Two b) { return {a.first ^ b.first, a.second ^ b.second}; }
SAMOVAR_INLINE Two operator|(Two a, Two b) {
    return {in_order(a.first | b.first), in_order(a.second | b.second)};
}
SAMOVAR_INLINE Two shifted(Two a, int bits) {
    return {shifted(a.first, bits), shifted(a.second, bits)};
}

SAMOVAR_INLINE Ints each_to_left(Ints lanes, Ints bits) { return _mm256_sllv_epi32(lanes, bits); }
SAMOVAR_INLINE Ints each_to_right(Ints lanes, Ints bits) { return _mm256_srlv_epi32(lanes, bits); }
SAMOVAR_INLINE Ints multiply32(Ints a, Ints b) { return _mm256_mullo_epi32(a, b); }

// One value for the first 16 bytes, and one for the rest.
SAMOVAR_INLINE Ints by_side(uint32_t low, uint32_t high) {
    return _mm256_setr_epi32(low, low, low, low, high, high, high, high);
}

// The same on each side.
SAMOVAR_INLINE Ints by_lane(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return _mm256_setr_epi32(a, b, c, d, a, b, c, d);
}

// On each side, lane i is from the start of row i, and from 16 bytes after that.
SAMOVAR_INLINE Ints lane_from_each(Rows rows) {
    return _mm256_blend_epi32(_mm256_blend_epi32(load32(rows[0]), load32(rows[1] - 4), 0x22),
                              _mm256_blend_epi32(load32(rows[2] - 8), load32(rows[3] - 12), 0x88),
                              0xCC);
}

// On each side, its word number `at` in every place.
SAMOVAR_INLINE Two repeated_word(Two words, int at) {
    return both<shuffled>(words, splat32(0x01000100 + 0x02020202 * at));
}

// One step in summing several vectors, each into one lane. Both hold parts of kSums sums, which
// take turns among the lanes. So does the result, with twice as many: a's and then b's.
template <int kSums, auto kAdd>
SAMOVAR_INLINE Ints folded(Ints a, Ints b) {
    if (kSums == 1) return kAdd(_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    if (kSums == 2) return kAdd(_mm256_blend_epi32(a, b, 0xCC), _mm256_alignr_epi8(b, a, 8));
    return kAdd(_mm256_blend_epi32(a, b, 0xF0), _mm256_permute2x128_si256(a, b, 0x21));
}

SAMOVAR_INLINE Floats splat_half(const char* at) {
    return _mm256_cvtph_ps(_mm_set1_epi16(read<int16_t>(at)));
}

}  // namespace
}  // namespace samovar::kernels
