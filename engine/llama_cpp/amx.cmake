# GCC 12's _tile_loadconfig says that it reads 8 bytes of its 64, so the compiler drops the rest of
# llama.cpp's configuration, and the first product on a CPU with AMX is an illegal instruction.
function(mend_tile_configuration)
    set(header "${CMAKE_BINARY_DIR}/tile_configuration.h")
    file(CONFIGURE OUTPUT "${header}" CONTENT [[
#if defined(__AMX_TILE__) && !defined(__clang__)
#include <immintrin.h>
#define _tile_loadconfig(at) __asm__ volatile("ldtilecfg (%0)" : : "r"(at) : "memory")
#endif
]] @ONLY)
    set(ggml "${CMAKE_SOURCE_DIR}/vendor/llama.cpp/ggml/src")
    # The header comes before the file's own pragmas, so its warnings are turned off here.
    set_property(SOURCE "${ggml}/ggml-cpu/amx/mmq.cpp" DIRECTORY "${ggml}"
                 APPEND PROPERTY COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-w;-include${header}>")
endfunction()

cmake_language(DEFER CALL mend_tile_configuration)
