// Values of a few bits, which follow each other in each byte of some vectors.
#pragma once

#include "../simd/lanes.h"

namespace samovar::kernels {
namespace {

// Six bits lie at the bottom of three vectors, and the next six in their top bits. Those are stored
// so that the other bits which come along cancel out, which spares a mask for each.
SAMOVAR_INLINE Ints fourth_six(const Ints* three) {
    return shifted(three[0], -6) ^ shifted(three[1], -4) ^ shifted(three[2], -2);
}

template <int kBits>
constexpr bool kLiesInSixes = kBits == 3 || kBits == 6;

// Moved to start at bit `to`.
template <int kBits>
SAMOVAR_INLINE Ints field(const Ints* vectors, int number, int to = 0) {
    if (kBits == 8) return vectors[number];
    if (kLiesInSixes<kBits>) {
        const int six = number * kBits / 6;
        const Ints* three = vectors + six / 4 * 3;
        return bit_field(six % 4 < 3 ? three[six % 4] : fourth_six(three), number * kBits % 6,
                         kBits, to);
    }
    const int at = number * kBits / 8, from = number * kBits % 8, first = lesser(kBits, 8 - from);
    const Ints low = bit_field(vectors[at], from, first, to);
    return first == kBits ? low : low | bit_field(vectors[at + 1], 0, kBits - first, to + first);
}

// The vectors start as zeros, and get their values in order. Each is taken from bit `from` on.
template <int kBits>
SAMOVAR_INLINE void set_field(Ints* vectors, int number, Ints value, int from = 0) {
    if (kLiesInSixes<kBits>) {
        const int six = number * kBits / 6, to = number * kBits % 6;
        Ints* three = vectors + six / 4 * 3;
        value = bit_field(value, from, kBits, to);
        if (six % 4 < 3) return void(three[six % 4] = three[six % 4] | value);
        value = value ^ bit_field(fourth_six(three), to, kBits, to);
        for (int i = 0; i < 3; ++i) three[i] = three[i] | bit_field(value, 2 * i, 2, 6);
        return;
    }
    const int at = number * kBits / 8, to = number * kBits % 8, first = lesser(kBits, 8 - to);
    vectors[at] = vectors[at] | bit_field(value, from, first, to);
    if (first < kBits)
        vectors[at + 1] = vectors[at + 1] | bit_field(value, from + first, kBits - first);
}

}  // namespace
}  // namespace samovar::kernels
