// Starting llama.cpp, and turning its failures into exceptions.
#pragma once

#include <atomic>
#include <stdexcept>
#include <string>

namespace samovar {

// A failure that the model file or the machine caused. Its text names the cause.
struct EngineError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Set from any thread to end a long call early.
struct Interrupt {
    std::atomic<bool> raised = false;
};

// Call once, before anything else, with the folder of ggml's back ends. Loads the CPU's alone.
// Silences llama.cpp's log, which can quote chat text.
void start_library(const std::string& backends);
const std::string& backends_folder();

// llama.cpp gives its reasons only in the log. These keep the first error since the last reset.
void forget_logged_error();
std::string logged_error();

}  // namespace samovar
