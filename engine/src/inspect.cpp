#include "inspect.h"

#include <regex>

#include "llama-ext.h"

namespace samovar {
namespace {

class OverrideLog {
  public:
    OverrideLog() {
        llama_log_get(&next_, &next_data_);
        llama_log_set(listen, this);
    }
    ~OverrideLog() { llama_log_set(next_, next_data_); }
    OverrideLog(const OverrideLog&) = delete;
    OverrideLog& operator=(const OverrideLog&) = delete;

    std::vector<std::string> keys;

  private:
    static void listen(ggml_log_level level, const char* text, void* data) {
        static const std::regex taken(R"(Using metadata override \( *\w+\) '([^']+)')");
        auto& self = *static_cast<OverrideLog*>(data);
        if (std::cmatch match; std::regex_search(text, match, taken)) {
            self.keys.push_back(match[1]);
        }
        self.next_(level, text, self.next_data_);
    }

    ggml_log_callback next_ = nullptr;
    void* next_data_ = nullptr;
};

}  // namespace

std::map<std::string, MemoryUse> memory_use(const Context& context) {
    std::map<std::string, MemoryUse> uses;
    for (llama_context* each : {context.get(), context.head() ? context.head()->get() : nullptr}) {
        if (!each) continue;
        for (const auto& [buffer_type, part] : llama_get_memory_breakdown(each)) {
            MemoryUse& use = uses[ggml_backend_buft_name(buffer_type)];
            use.weights = part.model;
            use.state += part.context;
            use.compute += part.compute;
        }
    }
    return uses;
}

std::vector<std::string> overrides_taken(const std::function<void()>& load) {
    OverrideLog log;
    load();
    return log.keys;
}

}  // namespace samovar
