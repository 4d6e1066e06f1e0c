// Devices other than the CPU. No driver is started, and no server contacted, before it is asked
// for.
#pragma once

#include <string>
#include <vector>

#include "ggml-backend.h"

namespace samovar {

struct Device {
    std::string name, description;
    bool shares_memory;  // with the CPU
    size_t free, total;
};

// `backend` is "vulkan" or "metal". None if this build lacks it or the machine cannot run it.
std::vector<Device> local_devices(const std::string& backend);
// Of the llama.cpp RPC server at HOST:PORT. None if it does not speak this version's protocol.
std::vector<Device> remote_devices(const std::string& address);
std::vector<std::string> built_backends();
std::string cpu_description();

// Of those that were listed before. Throws EngineError.
ggml_backend_dev_t find_device(const std::string& name);

}  // namespace samovar
