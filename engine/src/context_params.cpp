#include "context_params.h"

#include <stdexcept>

#include "common.h"

namespace samovar {
namespace {

ggml_type cache_type(const std::string& name) {
    for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_Q8_0, GGML_TYPE_Q4_0}) {
        if (name == ggml_type_name(type)) return type;
    }
    throw std::invalid_argument("unknown KV type " + name);
}

}  // namespace

llama_context_params context_params(const std::string& kv_type, int threads, bool large_batches) {
    llama_context_params params = llama_context_default_params();
    params.n_batch = params.n_ubatch = kBatch * (large_batches ? 2 : 1);
    params.n_seq_max = 2;
    // By default it reserves a row of logits for every token of a batch.
    params.n_outputs_max = kMostOutputs;
    params.kv_unified = true;
    params.swa_full = false;
    // AUTO could decide differently on another day, and the choice changes the cache's layout.
    params.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_ENABLED;
    params.type_k = params.type_v = cache_type(kv_type);
    params.n_threads = params.n_threads_batch = threads ? threads : common_cpu_get_num_math();
    return params;
}

}  // namespace samovar
