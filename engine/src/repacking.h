#pragma once

#include <string>

namespace samovar {

// Whether llama.cpp copies weights of this quantization ("Q4_K_M") into a layout of its own on
// this CPU, instead of using them where they lie in the file.
bool is_repacked(const std::string& quantization);

}  // namespace samovar
