// Small pieces that are made of any instruction set's vectors. Like all in this folder, it is
// included after one header of ../vectors.
#pragma once

namespace samovar::kernels {
namespace {

SAMOVAR_INLINE Floats zeros() { return splat(0); }
SAMOVAR_INLINE Ints splat8(int byte) { return splat32((byte & 0xFF) * 0x01010101u); }
#ifndef SAMOVAR_HAS_SPLAT_AT
SAMOVAR_INLINE Ints splat_at(const void* from) { return splat32(read<uint32_t>(from)); }
#endif
SAMOVAR_INLINE Floats magnitude(Floats x) { return from_bits(bits_of(x) & splat32(0x7FFFFFFF)); }
SAMOVAR_INLINE Floats high_halves(Ints lanes) { return low_halves(shifted(lanes, -16)); }

// From each byte, `count` bits that start at `from`, moved to start at `to`.
template <typename Vector>
SAMOVAR_INLINE Vector bit_field(Vector bytes, int from, int count, int to = 0) {
    return shifted(bytes, to - from) & splat8(((1 << count) - 1) << to);
}
template <typename Vector>
SAMOVAR_INLINE Vector nibbles(Vector bytes, bool high) {
    return bit_field(bytes, 4 * high, 4);
}

// Rearranges the bytes within each lane. kNone gives a zero.
constexpr uint32_t kNone = 0x80;
SAMOVAR_INLINE Ints pick(Ints lanes, uint32_t b0, uint32_t b1, uint32_t b2, uint32_t b3) {
    static constexpr uint32_t kLaneStarts[] = {0, 0x04040404, 0x08080808, 0x0C0C0C0C};
    return shuffled(lanes, splat128(kLaneStarts) | splat32(b0 | b1 << 8 | b2 << 16 | b3 << 24));
}
SAMOVAR_INLINE Ints repeated_byte(Ints lanes, int at) { return pick(lanes, at, at, at, at); }
// Two of a lane's bytes as words.
SAMOVAR_INLINE Ints byte_pair(Ints lanes, int pair) {
    return pick(lanes, 2 * pair, kNone, 2 * pair + 1, kNone);
}
SAMOVAR_INLINE Floats byte_value(Ints lanes, int at) {
    return to_floats(pick(lanes, at, kNone, kNone, kNone));
}

// Whether one load of 32 bytes from each row is quicker than two of 16.
constexpr bool kLoadsWide = kLanes == 16;

// 32 bytes of each row, transposed. If it can, each half waits until it is needed, which spares
// registers.
class Sides {
  public:
    explicit SAMOVAR_INLINE Sides(Rows rows) : rows_(rows) {
        if (kLoadsWide) transpose32(rows, lanes_);
    }
    SAMOVAR_INLINE const Ints* take(int side) {
        if (!kLoadsWide) transpose16(rows_ + 16 * side, lanes_ + 4 * side);
        return lanes_ + 4 * side;
    }

  private:
    Rows rows_;
    Ints lanes_[8];
};

#ifndef SAMOVAR_HAS_FIRST_LANES
// Four bytes of each row, which has at least 16.
SAMOVAR_INLINE Ints first_lanes(Rows rows) {
    Ints all[4];
    transpose16(rows, all);
    return all[0];
}
SAMOVAR_INLINE Floats first_halves(Rows rows) { return low_halves(first_lanes(rows)); }
#endif

// e to the x, for x <= 0, to 2e-7 of the result. Below -60 it gives 0, which avoids denormals.
SAMOVAR_INLINE Floats exponential(Floats x) {
    const Floats power = x * splat(1.44269504f);
    const Ints whole = rounded(power);
    const Floats fraction = power - to_floats(whole);
    // Taylor's series for 2 to the fraction.
    constexpr float kTerms[] = {1.3333558e-3f, 9.6181291e-3f, 5.5504109e-2f,
                                2.4022651e-1f, 6.9314718e-1f, 1.0f};
    Floats result = splat(1.5403530e-4f);
    SAMOVAR_UNROLL
    for (const float term : kTerms) result = multiply_add(result, fraction, splat(term));
    return if_less(x, splat(-60), zeros(), from_bits(add32(bits_of(result), shifted(whole, 23))));
}

SAMOVAR_INLINE Floats sigmoid(Floats x) {
    const Floats decay = exponential(zeros() - magnitude(x)), one = splat(1);
    return if_less(x, zeros(), decay, one) / (one + decay);
}

SAMOVAR_INLINE Floats hyperbolic_tangent(Floats x) {
    const Floats decay = exponential(splat(-2) * magnitude(x)), one = splat(1);
    return if_less(x, zeros(), decay - one, one - decay) / (one + decay);
}

}  // namespace
}  // namespace samovar::kernels
