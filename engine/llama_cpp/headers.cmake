# Included into llama-cpp-python's own build, which installs the public headers only.
include("${CMAKE_CURRENT_LIST_DIR}/amx.cmake")
set(source "${CMAKE_CURRENT_SOURCE_DIR}/vendor/llama.cpp")
install(DIRECTORY "${source}/common" "${source}/vendor/nlohmann"
        DESTINATION include FILES_MATCHING PATTERN "*.h" PATTERN "*.hpp")
install(DIRECTORY "${source}/src/" DESTINATION include/llama-src FILES_MATCHING PATTERN "*.h")
install(DIRECTORY "${source}/ggml/src/" DESTINATION include/ggml-src FILES_MATCHING PATTERN "*.h")
install(FILES "${source}/LICENSE" DESTINATION share RENAME LICENSE.llama.cpp)
