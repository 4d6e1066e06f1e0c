#include "cpu.h"

#include <cstdlib>

#if defined(SAMOVAR_AVX2) || defined(SAMOVAR_AVX_VNNI) || defined(SAMOVAR_AVX512)
#define SAMOVAR_X86
#endif

#if defined(SAMOVAR_X86) && defined(_MSC_VER)
#include <intrin.h>
#elif defined(SAMOVAR_X86)
#include <cpuid.h>
#include <emmintrin.h>
#elif defined(__APPLE__)
#include <libkern/OSCacheControl.h>
#endif

namespace samovar::kernels {
namespace {

#ifdef SAMOVAR_X86
unsigned cpuid_eax(unsigned leaf, unsigned part) {
    unsigned registers[4] = {};
#ifdef _MSC_VER
    __cpuidex(reinterpret_cast<int*>(registers), leaf, part);
#else
    __get_cpuid_count(leaf, part, registers, registers + 1, registers + 2, registers + 3);
#endif
    return registers[0];
}

// ggml's builds for AVX-512 do not report it, and with some compilers it makes none that does.
[[maybe_unused]] bool has_avx_vnni() { return cpuid_eax(0, 0) >= 7 && cpuid_eax(7, 1) >> 4 & 1; }
bool is_zen5() { return (cpuid_eax(1, 0) & 0x0FF00F00) == 0x00B00F00; }  // family 1Ah
#else
bool is_zen5() { return false; }
#endif

}  // namespace

ggml_backend_dev_t cpu_device() { return ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU); }

// ggml has loaded the best of its builds that this CPU and its system can run.
bool cpu_has(std::string_view feature) {
    const auto features = cpu_function<ggml_backend_get_features_t>("ggml_backend_get_features");
    for (auto* each = features(ggml_backend_dev_backend_reg(cpu_device())); each->name; ++each) {
        if (each->name == feature) return true;
    }
    return false;
}

std::vector<ggml_backend_buffer_type_t> repacking_layouts() {
    const auto list =
        cpu_function<ggml_backend_dev_get_extra_bufts_t>("ggml_backend_dev_get_extra_bufts");
    std::vector<ggml_backend_buffer_type_t> layouts;
    for (auto* each = list ? list(cpu_device()) : nullptr; each && *each; ++each)
        layouts.push_back(*each);
    return layouts;
}

void evict_from_caches([[maybe_unused]] const void* data, [[maybe_unused]] size_t bytes) {
#if defined(SAMOVAR_X86)
    for (size_t i = 0; i < bytes; i += 64) _mm_clflush(static_cast<const char*>(data) + i);
    _mm_mfence();
#elif defined(__APPLE__)
    sys_dcache_flush(const_cast<void*>(data), bytes);
#elif defined(SAMOVAR_NEON) && defined(__linux__)
    for (size_t i = 0; i < bytes; i += 64)
        asm volatile("dc civac, %0" : : "r"(static_cast<const char*>(data) + i) : "memory");
    asm volatile("dsb ish" : : : "memory");
#endif
}

bool was_measured(const Isa& isa) { return is_zen5() && std::string_view(isa.name) == "AVX512"; }

bool prefers_many_streams() { return !is_zen5(); }

std::vector<const Isa*> usable_isas() {
    std::vector<const Isa*> usable;
    [[maybe_unused]] const bool avx2 = cpu_has("AVX2") && cpu_has("FMA") && cpu_has("F16C");
#ifdef SAMOVAR_AVX512
    if (avx2 && cpu_has("AVX512") && cpu_has("AVX512_VNNI")) usable.push_back(&kAvx512);
#endif
#ifdef SAMOVAR_AVX_VNNI
    if (avx2 && has_avx_vnni()) usable.push_back(&kAvxVnni);
#endif
#ifdef SAMOVAR_AVX2
    if (avx2) usable.push_back(&kAvx2);
#endif
#ifdef SAMOVAR_NEON
    if (cpu_has("DOTPROD")) usable.push_back(&kNeon);
#endif
    return usable;
}

const Isa* chosen_isa() {
    const std::vector<const Isa*> usable = usable_isas();
    const char* wanted = std::getenv("SAMOVAR_KERNELS");
    for (const Isa* isa : usable) {
        if (wanted && std::string_view(wanted) == isa->name) return isa;
    }
    return usable.empty() ? nullptr : usable.front();
}

}  // namespace samovar::kernels
