#include "devices.h"

#include <filesystem>
#include <map>

#include "ggml-rpc.h"
#include "library.h"
#include "utf8.h"

namespace samovar {
namespace {

std::map<std::string, ggml_backend_dev_t> listed;

std::string folder_of(const std::string& backend) { return backends_folder() + "/" + backend; }

// On Windows ggml reads a folder's name as UTF-8, but a file's in the user's code page.
ggml_backend_reg_t start(const std::string& backend) {
    const char* name = backend == "metal" ? "MTL" : backend.c_str();
    if (!ggml_backend_reg_by_name(name))
        ggml_backend_load_all_from_path(folder_of(backend).c_str());
    return ggml_backend_reg_by_name(name);
}

std::vector<Device> devices_of(ggml_backend_reg_t backend) {
    std::vector<Device> devices;
    for (size_t i = 0; backend && i < ggml_backend_reg_dev_count(backend); ++i) {
        ggml_backend_dev_t device = ggml_backend_reg_dev_get(backend, i);
        ggml_backend_dev_props is;
        ggml_backend_dev_get_props(device, &is);
        listed[is.name] = device;
        devices.push_back({is.name, Utf8Assembler().feed(is.description),
                           is.type == GGML_BACKEND_DEVICE_TYPE_IGPU, is.memory_free,
                           is.memory_total});
    }
    return devices;
}

}  // namespace

std::vector<Device> local_devices(const std::string& backend) { return devices_of(start(backend)); }

std::vector<Device> remote_devices(const std::string& address) {
    ggml_backend_reg_t rpc = start("rpc");
    if (!rpc) return {};
    const auto add_server = reinterpret_cast<decltype(&ggml_backend_rpc_add_server)>(
        ggml_backend_reg_get_proc_address(rpc, "ggml_backend_rpc_add_server"));
    return devices_of(add_server(address.c_str()));
}

std::vector<std::string> built_backends() {
    std::vector<std::string> found;
    for (const char* backend : {"metal", "vulkan"}) {
        const std::string folder = folder_of(backend);
        if (std::filesystem::exists(std::u8string(folder.begin(), folder.end())))
            found.push_back(backend);
    }
    return found;
}

std::string cpu_description() {
    return Utf8Assembler().feed(
        ggml_backend_dev_description(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)));
}

ggml_backend_dev_t find_device(const std::string& name) {
    if (!listed.contains(name)) throw EngineError("there is no device " + name);
    return listed[name];
}

}  // namespace samovar
