// Questions about a model that only llama.cpp can answer, asked of one that is loaded as a dry run.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "context.h"

namespace samovar {

// Bytes.
struct MemoryUse {
    size_t weights = 0;
    size_t state = 0;  // the KV cache, and any recurrent state
    size_t compute = 0;
};

// By the name of ggml's buffer type, which begins with its device's.
std::map<std::string, MemoryUse> memory_use(const Context& context);

// The keys whose overrides llama.cpp took up while `load` ran. It ignores the rest in silence.
// This borrows the process's one logger, so nothing else may be using llama.cpp.
std::vector<std::string> overrides_taken(const std::function<void()>& load);

}  // namespace samovar
