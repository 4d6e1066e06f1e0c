option(SAMOVAR_WERROR "Treat compiler warnings as errors" OFF)
option(SAMOVAR_EVERY_ISA "Compile the kernels for every CPU, not only the best for this one" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

if(CMAKE_CROSSCOMPILING)
    set(PYBIND11_USE_CROSSCOMPILING ON)
    find_package(Python 3.11 REQUIRED COMPONENTS Development.Module)
else()
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
find_package(pybind11 CONFIG REQUIRED)

set(SAMOVAR_LLAMA "" CACHE PATH "A folder that llama_cpp/build.py has made, to use as it is")
set(llama_dir "${SAMOVAR_LLAMA}")
if(NOT llama_dir)
    execute_process(COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/llama_cpp/build.py"
                    OUTPUT_VARIABLE llama_dir OUTPUT_STRIP_TRAILING_WHITESPACE ENCODING UTF8
                    COMMAND_ERROR_IS_FATAL ANY)
endif()
cmake_path(GET llama_dir FILENAME llama_build)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" llama_pin "${llama_build}")

pybind11_add_module(_engine)
include(kernels.cmake)  # first, as they take the longest
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp src/kernels/*.cpp)
target_sources(_engine PRIVATE ${sources})
if(NOT MSVC)
    # These only hand work on. Their time is spent in llama.cpp and the kernels.
    set_source_files_properties(src/bindings.cpp src/chat_template.cpp src/devices.cpp
        src/inspect.cpp src/library.cpp src/ollama_layout.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()
target_compile_definitions(_engine PRIVATE SAMOVAR_LLAMA_PIN="${llama_pin}")
target_include_directories(_engine SYSTEM PRIVATE "${llama_dir}/include"
                           "${llama_dir}/include/common" "${llama_dir}/include/llama-src"
                           "${llama_dir}/include/ggml-src")
find_path(llama_lib NAMES cmake PATHS "${llama_dir}/lib" "${llama_dir}/lib64"
          NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
target_link_directories(_engine PRIVATE "${llama_lib}")
target_link_libraries(_engine PRIVATE llama-common mtmd llama ggml ggml-base)
if(MSVC)
    target_compile_options(_engine PRIVATE /utf-8 /bigobj)
    target_compile_definitions(_engine PRIVATE NOMINMAX)
else()
    target_compile_options(_engine PRIVATE -Wall -Wextra -Wshadow)
endif()
if(SAMOVAR_WERROR)
    target_compile_options(_engine PRIVATE $<IF:$<CXX_COMPILER_ID:MSVC>,/WX,-Werror>)
endif()

# llama.cpp's libraries travel in the wheel, beside the module. A wheel holds no links, so each
# goes in once, under the name that the loader asks for.
if(APPLE)
    set_target_properties(_engine PROPERTIES INSTALL_RPATH "@loader_path")
    file(GLOB libraries "${llama_lib}/*.dylib")
    list(FILTER libraries INCLUDE REGEX "/[^./]+\\.[0-9]+\\.dylib$")
elseif(WIN32)
    file(GLOB libraries "${llama_dir}/bin/*.dll")
    list(FILTER libraries INCLUDE REGEX "/(lib)?(llama[^/]*|mtmd|ggml|ggml-base)\\.dll$")
else()
    # Unlike RUNPATH, RPATH also serves the libraries' own dependencies.
    set_target_properties(_engine PROPERTIES INSTALL_RPATH "$ORIGIN")
    target_link_options(_engine PRIVATE -Wl,--disable-new-dtags)
    file(GLOB libraries "${llama_lib}/*.so.*")
    list(FILTER libraries INCLUDE REGEX "\\.so\\.[0-9]+$")
endif()
install(TARGETS _engine DESTINATION samovar)
foreach(library IN LISTS libraries)
    file(REAL_PATH "${library}" file)
    cmake_path(GET library FILENAME name)
    install(FILES "${file}" DESTINATION samovar RENAME "${name}")
endforeach()
# ggml loads the best back end in a folder, so each kind has its own, and the CPU's starts no driver.
file(GLOB backends "${llama_dir}/bin/*ggml-*${CMAKE_SHARED_MODULE_SUFFIX}")
foreach(backend IN LISTS backends)
    file(REAL_PATH "${backend}" file)
    cmake_path(GET backend FILENAME name)
    if(name MATCHES "ggml-(cpu|metal|rpc|vulkan)")
        install(FILES "${file}" DESTINATION samovar/backends/${CMAKE_MATCH_1} RENAME "${name}")
    endif()
endforeach()
install(FILES "${llama_dir}/share/LICENSE.llama.cpp" DESTINATION samovar)
