// Questions about a model that only llama.cpp can answer, asked of one that is loaded as a dry run.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "context.h"

namespace samovar {

// Bytes, over all devices.
struct MemoryUse {
    size_t weights = 0;
    size_t state = 0;  // the KV cache, and any recurrent state
    size_t compute = 0;
};

MemoryUse memory_use(const Context& context);

// The keys whose overrides llama.cpp took up while `load` ran. It ignores the rest in silence.
// This borrows the process's one logger, so nothing else may be using llama.cpp.
std::vector<std::string> overrides_taken(const std::function<void()>& load);

}  // namespace samovar
