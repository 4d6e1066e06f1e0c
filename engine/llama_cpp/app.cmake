# Included into llama-cpp-python's own build, to compile no more than the engine needs.
# A toolchain file may set SAMOVAR_CPU_BACKEND, and SAMOVAR_UNOPTIMISED for a quicker build.
include("${CMAKE_CURRENT_LIST_DIR}/headers.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/this_cpu.cmake")
set(GGML_BLAS OFF CACHE BOOL "")  # which is on for macOS, and which the engine never loads

# Takes the C++ files whose paths match out of the target, and gives them in `taken`.
function(take target pattern)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(sources ${target} SOURCES)
    list(TRANSFORM sources PREPEND "${folder}/" REGEX "^[^/][^:]")
    set(taken "")
    foreach(source IN LISTS sources)
        cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${folder}" OUTPUT_VARIABLE name)
        if(name MATCHES "^(${pattern})\\.cpp$" AND NOT name MATCHES "^\\.\\./")
            list(APPEND taken "${source}")
            list(REMOVE_ITEM sources "${source}")
        endif()
    endforeach()
    set_target_properties(${target} PROPERTIES SOURCES "${sources}" UNITY_BUILD OFF)
    set(taken "${taken}" PARENT_SCOPE)
endfunction()

# Compiles those files as one, so that their headers and templates are worked through once.
function(merge target name level pattern)
    take(${target} "${pattern}")
    list(TRANSFORM taken REPLACE ".+" "#include \"\\0\"\n")
    string(CONCAT text "" ${taken})
    set(file "${CMAKE_BINARY_DIR}/merged/${target}-${name}.cpp")
    file(CONFIGURE OUTPUT "${file}" CONTENT "${text}" @ONLY)
    target_sources(${target} PRIVATE "${file}")
    if(MSVC)
        set(options /bigobj /w)
    elseif(SAMOVAR_UNOPTIMISED)
        set(options -O0 -w)
    else()
        set(options -O${level} -w)
    endif()
    set_property(SOURCE "${file}" TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS ${options})
endfunction()

# CMake cannot take a target away from those that depend on it, but it can have it compile nothing.
function(hollow target)
    file(CONFIGURE OUTPUT nothing.cpp CONTENT "")
    set_property(TARGET ${target} PROPERTY SOURCES "${CMAKE_BINARY_DIR}/nothing.cpp")
endfunction()

# The arithmetic is all in ggml's back ends, which keep their -O3. Level 2 is for what runs for each
# token, 1 for each message, and 0 for each model or graph. The linker keeps the first copy of a
# template, so each library's highest level comes first. Files that use the same private name for
# different things must be in different groups.
function(merge_by_use)
    merge(ggml-base gguf 1 "gguf|ggml-opt")
    merge(ggml-base split 1 "ggml-backend-meta")
    merge(ggml-rpc client 1 "ggml-rpc")

    merge(llama text 2 "llama-(vocab|grammar|sampler)|unicode")
    merge(llama batches 2 "llama-(batch|context|graph|hparams|io|moe-cache)")
    merge(llama memory 2 "llama-(kv-cache|memory).*")
    merge(llama more-models 0 "models/(glm5-next|modern-bert)")
    merge(llama models 0 "models/.*")
    merge(llama loading 0 ".*")

    merge(llama-common sampling 1 "common|json-schema|log|reasoning-budget|sampling|trie|unicode")
    merge(llama-common json 1 "json")
    merge(llama-common values 1 "jinja/value")
    merge(llama-common jinja 1 "jinja/.*")
    merge(llama-common replies 1 "chat|chat-peg-parser|peg-parser")
    merge(llama-common formats 0 "chat-(auto|diff)-.*|json-schema-to-grammar|parsers/.*")
    merge(llama-common rest 0 "chat-tts-norm|fit|ngram-.*|speculative")
    take(llama-common ".*")  # options, downloads and the terminal, for llama.cpp's own programs
    hollow(cpp-httplib)

    take(mtmd "mtmd-helper.*")  # decoders of files, and speech
    merge(mtmd pixels 1 "mtmd-(image|subcontext)")
    merge(mtmd models 0 "models/.*")
    merge(mtmd loading 0 ".*")

    foreach(target llama llama-common mtmd)
        if(MINGW)  # the engine calls internal functions, which MSVC's build exports already
            target_link_options(${target} PRIVATE -Wl,--export-all-symbols)
        elseif(CMAKE_SYSTEM_NAME STREQUAL "Linux")  # and not another library's slower copy
            target_link_options(${target} PRIVATE -Wl,-Bsymbolic-functions,--no-undefined)
        endif()
    endforeach()
endfunction()

function(leave_out backend)
    foreach(target ${backend} ${backend}-feats)
        hollow(${target})
        set_property(TARGET ${target} PROPERTY COMPILE_OPTIONS "")
    endforeach()
    set(file "\${CMAKE_INSTALL_PREFIX}/bin/$<TARGET_FILE_NAME:${backend}>")
    install(CODE "file(REMOVE \"${file}\")")
endfunction()

# Also those that the compiler does not know, as GCC 12 does not ARMv9.2.
function(leave_other_cpus_out)
    include(CheckCXXCompilerFlag)
    cpu_backends(backends)
    set(usable "")
    foreach(backend IN LISTS backends)
        get_target_property(architecture ${backend} COMPILE_OPTIONS)
        list(FILTER architecture INCLUDE REGEX "^-march=")
        string(MAKE_C_IDENTIFIER "knows_${backend}" known)
        if(architecture)
            check_cxx_compiler_flag("${architecture}" ${known})
        endif()
        if(NOT architecture OR ${known})
            list(APPEND usable ${backend})
        endif()
    endforeach()
    set(wanted "${SAMOVAR_CPU_BACKEND}")
    if(SAMOVAR_THIS_CPU)
        best_cpu_backend(wanted ${usable})
    endif()
    if(wanted IN_LIST usable)
        message(STATUS "Of the CPU's back ends, only ${wanted} is compiled")
        set(usable ${wanted})
    endif()
    foreach(backend IN LISTS backends)
        if(NOT backend IN_LIST usable)
            leave_out(${backend})
        endif()
    endforeach()
endfunction()

cmake_language(DEFER CALL merge_by_use)
cmake_language(DEFER CALL leave_other_cpus_out)
