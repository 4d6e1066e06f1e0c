set(ggml "${CMAKE_SOURCE_DIR}/vendor/llama.cpp/ggml")

function(cpu_backends result)
    get_directory_property(backends DIRECTORY "${ggml}/src" BUILDSYSTEM_TARGETS)
    list(FILTER backends INCLUDE REGEX "^ggml-cpu-.+-feats$")
    list(TRANSFORM backends REPLACE "-feats$" "")
    set(${result} "${backends}" PARENT_SCOPE)
endfunction()

# The one that ggml would load on this computer. Each has a function that scores the CPU, and one
# small program here runs them all. If that fails, the result is none of them.
function(best_cpu_backend result)
    foreach(backend IN LISTS ARGN)
        get_target_property(scorer ${backend}-feats SOURCES)
        get_target_property(features ${backend}-feats COMPILE_DEFINITIONS)
        list(FILTER features INCLUDE REGEX "^GGML_")
        string(MAKE_C_IDENTIFIER ${backend} space)
        list(TRANSFORM features PREPEND "\n#define " OUTPUT_VARIABLE on)
        list(TRANSFORM features PREPEND "\n#undef " OUTPUT_VARIABLE off)
        string(APPEND scorers "namespace ${space} {" ${on} "\n#include \"${scorer}\"" ${off} "\n}\n")
        string(APPEND calls "    consider(\"${backend}\", ${space}::score());\n")
    endforeach()
    file(WRITE "${CMAKE_BINARY_DIR}/this_cpu.cpp" "
#include <cstdio>
#include \"ggml-backend-impl.h\"
#undef GGML_BACKEND_DL_SCORE_IMPL
#define GGML_BACKEND_DL_SCORE_IMPL(function) int score() { return function(); }
#include \"${scorer}\"  // so that its own includes are outside the namespaces
${scorers}
const char* best = \"\";
int most = 0;
void consider(const char* name, int score) { if (score > most) best = name, most = score; }
int main() {
${calls}
    std::fputs(best, stdout);
}
")
    try_run(status compiled "${CMAKE_BINARY_DIR}" "${CMAKE_BINARY_DIR}/this_cpu.cpp"
            CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${ggml}/src;${ggml}/include"
            CXX_STANDARD 17 RUN_OUTPUT_VARIABLE best)
    set(${result} "${best}" PARENT_SCOPE)
endfunction()
