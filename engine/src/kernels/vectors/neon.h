// 64-bit NEON with dot products, for GCC and Clang.
#pragma once

#include <arm_neon.h>

#include "common.h"

namespace samovar::kernels {
namespace {

using Floats = float32x4_t;
using Ints = int32x4_t;
constexpr int kLanes = 4;
constexpr int kRegisters = 32;
constexpr bool kHasByteDot = true;
constexpr int kWideBias = 0;

SAMOVAR_INLINE int8x16_t as8(Ints lanes) { return vreinterpretq_s8_s32(lanes); }
SAMOVAR_INLINE int16x8_t as16(Ints lanes) { return vreinterpretq_s16_s32(lanes); }
SAMOVAR_INLINE Ints as32(int8x16_t bytes) { return vreinterpretq_s32_s8(bytes); }
SAMOVAR_INLINE Ints as32(int16x8_t words) { return vreinterpretq_s32_s16(words); }

SAMOVAR_INLINE Ints dot_bytes(Ints sums, Ints weights, Ints inputs) {
    return vdotq_s32(sums, as8(weights), as8(inputs));
}

SAMOVAR_INLINE void prefetch_near(const char* at) { __builtin_prefetch(at, 0, 3); }
SAMOVAR_INLINE void prefetch_far(const char* at) { __builtin_prefetch(at, 0, 2); }

template <typename Vector>
SAMOVAR_INLINE Vector in_order(Vector value) {
    asm volatile("" : "+w"(value));
    return value;
}

SAMOVAR_INLINE Floats splat(float value) { return vdupq_n_f32(value); }
SAMOVAR_INLINE Floats load(const float* from) { return vld1q_f32(from); }
SAMOVAR_INLINE void store(float* to, Floats values) { vst1q_f32(to, values); }
SAMOVAR_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
SAMOVAR_INLINE Floats larger(Floats a, Floats b) { return vmaxq_f32(a, b); }
SAMOVAR_INLINE Floats smaller(Floats a, Floats b) { return vminq_f32(a, b); }
SAMOVAR_INLINE Floats square_root(Floats values) { return vsqrtq_f32(values); }
SAMOVAR_INLINE Floats to_floats(Ints values) { return vcvtq_f32_s32(values); }
SAMOVAR_INLINE Ints rounded(Floats values) { return vcvtnq_s32_f32(values); }
SAMOVAR_INLINE Ints bits_of(Floats values) { return vreinterpretq_s32_f32(values); }
SAMOVAR_INLINE Floats from_bits(Ints bits) { return vreinterpretq_f32_s32(bits); }

SAMOVAR_INLINE Ints splat32(uint32_t value) { return vdupq_n_s32(static_cast<int32_t>(value)); }
SAMOVAR_INLINE Ints load_ints(const void* from) { return read<Ints>(from); }
SAMOVAR_INLINE Ints splat128(const void* from) { return load_ints(from); }
SAMOVAR_INLINE void store_ints(void* to, Ints values) { memcpy(to, &values, sizeof values); }
SAMOVAR_INLINE Ints add8(Ints a, Ints b) { return as32(vaddq_s8(as8(a), as8(b))); }
// GCC takes signed lanes never to wrap.
SAMOVAR_INLINE Ints add16(Ints a, Ints b) {
    return vreinterpretq_s32_u16(vaddq_u16(vreinterpretq_u16_s32(a), vreinterpretq_u16_s32(b)));
}
SAMOVAR_INLINE Ints add32(Ints a, Ints b) {
    return vreinterpretq_s32_u32(vaddq_u32(vreinterpretq_u32_s32(a), vreinterpretq_u32_s32(b)));
}
SAMOVAR_INLINE Ints multiply16(Ints a, Ints b) {
    return vreinterpretq_s32_u16(vmulq_u16(vreinterpretq_u16_s32(a), vreinterpretq_u16_s32(b)));
}
SAMOVAR_INLINE Ints shifted(Ints lanes, int bits) {
    const uint32x4_t plain = vreinterpretq_u32_s32(lanes);
    return vreinterpretq_s32_u32(bits >= 0 ? plain << bits : plain >> -bits);
}
SAMOVAR_INLINE Ints shuffled(Ints bytes, Ints places) {
    return as32(vqtbl1q_s8(as8(bytes), vreinterpretq_u8_s32(places)));
}

SAMOVAR_INLINE float half_at(const void* from) { return read<__fp16>(from); }
SAMOVAR_INLINE Floats load_halves(const void* from) {
    return vcvt_f32_f16(read<float16x4_t>(from));
}
SAMOVAR_INLINE Ints widen_bytes(const void* from) {
    return vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(read<uint32_t>(from)))));
}
SAMOVAR_INLINE Floats low_halves(Ints lanes) {
    return vcvt_f32_f16(vreinterpret_f16_s16(vmovn_s32(lanes)));
}

SAMOVAR_INLINE void store_bytes(int8_t* to, const Ints* values) {
    for (int i = 0; i < 8; i += 4) {
        const int16x8_t low = vuzp1q_s16(as16(values[i]), as16(values[i + 1]));
        const int16x8_t high = vuzp1q_s16(as16(values[i + 2]), as16(values[i + 3]));
        vst1q_s8(to + 4 * i, vmovn_high_s16(vmovn_s16(low), high));
    }
}

SAMOVAR_INLINE PairSums pair_sums(const int8_t* values, int count) {
    int16x8_t sums = vdupq_n_s16(0);
    for (int i = 0; i < count; i += 16) sums = vpadalq_s8(sums, vld1q_s8(values + i));
    return {vaddvq_s16(sums), 0};  // nothing here needs the two apart
}

SAMOVAR_INLINE unsigned words_equal(const uint16_t* words, uint16_t value) {
    const auto eight = [value](const uint16_t* at) -> unsigned {
        const uint16x8_t bits = {1, 2, 4, 8, 16, 32, 64, 128};
        return vaddvq_u16(vceqq_u16(vld1q_u16(at), vdupq_n_u16(value)) & bits);
    };
    return eight(words) | eight(words + 8) << 8;
}

SAMOVAR_INLINE Floats if_less(Floats a, Floats b, Floats yes, Floats no) {
    return vbslq_f32(vcltq_f32(a, b), yes, no);
}
SAMOVAR_INLINE bool any_less(Floats a, Floats b) { return vmaxvq_u32(vcltq_f32(a, b)); }
SAMOVAR_INLINE Ints add_where(Ints bytes, Ints flags, Ints bits, Ints more) {
    return add8(bytes, vreinterpretq_s32_u8(vtstq_s8(as8(flags), as8(bits))) & more);
}
SAMOVAR_INLINE Ints negate_where(Ints bytes, Ints flags, Ints bits) {
    return as32(vbslq_s8(vtstq_s8(as8(flags), as8(bits)), vnegq_s8(as8(bytes)), as8(bytes)));
}

template <typename At>
SAMOVAR_INLINE void gather(At at, Ints* out) {
    if constexpr (sizeof *at(0) == 4) {
        out[0] = vreinterpretq_s32_u32(uint32x4_t{*at(0), *at(1), *at(2), *at(3)});
    } else {
        const Ints a = vreinterpretq_s32_u64(uint64x2_t{*at(0), *at(1)});
        const Ints b = vreinterpretq_s32_u64(uint64x2_t{*at(2), *at(3)});
        out[0] = vuzp1q_s32(a, b);
        out[1] = vuzp2q_s32(a, b);
    }
}

SAMOVAR_INLINE void transpose16(Rows rows, Ints* out) {
    const Ints a = load_ints(rows[0]), b = load_ints(rows[1]);
    const Ints c = load_ints(rows[2]), d = load_ints(rows[3]);
    const Ints low_ac = vzip1q_s32(a, c), low_bd = vzip1q_s32(b, d);
    const Ints high_ac = vzip2q_s32(a, c), high_bd = vzip2q_s32(b, d);
    out[0] = vzip1q_s32(low_ac, low_bd);
    out[1] = vzip2q_s32(low_ac, low_bd);
    out[2] = vzip1q_s32(high_ac, high_bd);
    out[3] = vzip2q_s32(high_ac, high_bd);
}

SAMOVAR_INLINE void transpose32(Rows rows, Ints* out) {
    transpose16(rows, out);
    transpose16(rows + 16, out + 4);
}

SAMOVAR_INLINE float largest(Floats values) { return vmaxvq_f32(values); }
SAMOVAR_INLINE float total(Floats values) { return vaddvq_f32(values); }
SAMOVAR_INLINE Floats totals(const Floats* v) {
    return vpaddq_f32(vpaddq_f32(v[0], v[1]), vpaddq_f32(v[2], v[3]));
}

}  // namespace
}  // namespace samovar::kernels
