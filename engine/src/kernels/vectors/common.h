// What the vectors of every instruction set are built on. Each header beside this defines the same
// names. All has internal linkage: see isa.h.
#pragma once

#include <cmath>
#include <cstring>

#include "../isa.h"

#if defined(_MSC_VER) && !defined(__clang__)
#define SAMOVAR_INLINE __forceinline
#define SAMOVAR_INLINE_LAMBDA [[msvc::forceinline]]
#define SAMOVAR_UNROLL
#elif defined(SAMOVAR_QUICK_BUILD)  // for the tests, which compile every instruction set
#define SAMOVAR_INLINE inline
#define SAMOVAR_INLINE_LAMBDA
#define SAMOVAR_UNROLL
#else
#define SAMOVAR_INLINE inline __attribute__((always_inline))
#define SAMOVAR_INLINE_LAMBDA __attribute__((always_inline))
#define SAMOVAR_UNROLL _Pragma("GCC unroll 32")
#endif

namespace samovar::kernels {
namespace {

// As many rows as a vector has lanes.
struct Rows {
    const char* first;
    size_t stride;

    SAMOVAR_INLINE const char* operator[](int row) const { return first + row * stride; }
    SAMOVAR_INLINE Rows operator+(size_t bytes) const { return {first + bytes, stride}; }
};

// Hides where it came from. Or else GCC gives each address made from it a loop counter of its own.
template <typename T>
SAMOVAR_INLINE T afresh(T value) {
#ifdef __GNUC__
    asm volatile("" : "+r"(value));
#endif
    return value;
}

// Loading the parts of a vector is quicker than extracting them, which a compiler would do.
template <typename T>
SAMOVAR_INLINE void keep_in_memory([[maybe_unused]] T& value) {
#ifdef __GNUC__
    asm("" : "+m"(value));
#endif
}

// The sums of the first two bytes of every four, and of the last two.
struct PairSums {
    int first, second;
};

template <typename T>
SAMOVAR_INLINE T read(const void* from) {
    T value;
    memcpy(&value, from, sizeof value);
    return value;
}

template <typename T>
constexpr T lesser(T a, T b) {
    return a < b ? a : b;
}

// The address may lie past the end of the data.
SAMOVAR_INLINE const char* beyond(const void* base, size_t offset) {
    return reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(base) + offset);
}

// Calls step<kCount>(first) until all are done, with at most kMost at a time.
template <int kMost, typename Step>
SAMOVAR_INLINE void in_runs(int count, Step step, int first = 0) {
    for (; count - first >= kMost; first += kMost) step.template operator()<kMost>(first);
    if constexpr (kMost > 1) {
        if (first < count) in_runs<kMost - 1>(count, step, first);
    }
}

}  // namespace
}  // namespace samovar::kernels
