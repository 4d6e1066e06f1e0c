#include "library.h"

#include <mutex>
#include <regex>

#include "common.h"
#include "llama.h"
#include "log.h"
#include "utf8.h"

namespace samovar {
namespace {

std::mutex error_mutex;
std::string first_error;
std::string folder;

void keep_first_error(ggml_log_level level, const char* text, void*) {
    if (level != GGML_LOG_LEVEL_ERROR) return;
    const std::lock_guard lock(error_mutex);
    if (first_error.empty()) first_error = text;
}

}  // namespace

void start_library(const std::string& backends) {
    folder = backends;
    llama_log_set(keep_first_error, nullptr);
    common_log_set_verbosity_thold(-1);
    ggml_backend_load_all_from_path((backends + "/cpu").c_str());
    // With no back end, llama.cpp would look for one in the working directory.
    if (!ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)) {
        throw EngineError("this build of Samovar is for another kind of CPU: none in " + backends +
                          " loads");
    }
    llama_backend_init();
}

const std::string& backends_folder() { return folder; }

void forget_logged_error() {
    const std::lock_guard lock(error_mutex);
    first_error.clear();
}

std::string logged_error() {
    static const std::regex preamble(R"(^(\w+: )?(error loading model[ a-z]*: )*)");
    const std::lock_guard lock(error_mutex);
    const std::string line = first_error.substr(0, first_error.find('\n')).substr(0, 400);
    if (line.empty()) return "llama.cpp gave no reason";
    // It may quote any bytes from a damaged file.
    return Utf8Assembler().feed(std::regex_replace(line, preamble, ""));
}

}  // namespace samovar
