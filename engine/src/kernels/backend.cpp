#include "backend.h"

#include <algorithm>
#include <string_view>

#include "cpu.h"
#include "ggml-backend-impl.h"
#include "product.h"
#include "program.h"

namespace samovar::kernels {
namespace {

constexpr const char* kName = "Samovar";
constexpr int64_t kSmallestOffloadedBatch = 32;  // as ggml's GPU back ends have it

bool in_host_memory(const ggml_tensor& tensor) {
    const ggml_backend_buffer_t buffer = tensor.view_src ? tensor.view_src->buffer : tensor.buffer;
    return buffer && ggml_backend_buffer_is_host(buffer);
}

ggml_backend_reg_t registration();
ggml_backend_device plain_device();
void set_threads(ggml_backend_t backend, int threads);
Terms offered;

// The back end of one context, with a device of its own that knows what that context uses.
struct Backend {
    ggml_backend backend{};
    ggml_backend_device device = plain_device();
    std::vector<ggml_backend_dev_t> gpus = offered.gpus;
    ggml_backend_t cpu = ggml_backend_dev_init(cpu_device(), nullptr);
    const Isa& isa = *offered.isa;
    StreamChoice streams{prefers_many_streams()};
    Program program{isa, streams, offered.rearranged, *offered.verdicts};
    int threads = GGML_DEFAULT_N_THREADS;

    ~Backend() { ggml_backend_free(cpu); }

    template <typename Handle>
    static Backend& of(Handle handle) {
        return *static_cast<Backend*>(handle->context);
    }

    bool takes(const ggml_tensor& node) const {
        if (!gpus.empty()) return takes_beside_gpu(node);
        // llama.cpp stops using these if they land on any device but the layer's own.
        constexpr ggml_op kProbed[] = {GGML_OP_DSV4_HC_COMB, GGML_OP_DSV4_HC_PRE,
                                       GGML_OP_DSV4_HC_POST, GGML_OP_TOP_K_MASK};
        // Taking everything keeps the graph in one piece. ggml computes what we do not cover.
        return std::ranges::count(kProbed, node.op) == 0 &&
               ggml_backend_dev_supports_op(cpu_device(), &node);
    }

    bool takes_beside_gpu(const ggml_tensor& node) const {
        if (node.op == GGML_OP_FLASH_ATTN_EXT) {
            return in_host_memory(*node.src[1]) && node.src[0]->ne[1] < kSmallestOffloadedBatch;
        }
        return covers_product(isa, node) && in_host_memory(*node.src[0]) &&
               std::ranges::none_of(gpus, [&](ggml_backend_dev_t gpu) {
                   return ggml_backend_dev_offload_op(gpu, &node);
               });
    }
};

ggml_backend_t make_backend(ggml_backend_dev_t, const char*) {
    static ggml_guid guid = {'s', 'a', 'm', 'o', 'v', 'a', 'r', ' ',
                             'k', 'e', 'r', 'n', 'e', 'l', 's'};
    auto* made = new Backend;  // ggml frees it through `iface.free`
    made->device.context = made->backend.context = made;
    made->device.iface.supports_op = [](ggml_backend_dev_t device, const ggml_tensor* node) {
        return Backend::of(device).takes(*node);
    };
    made->backend.guid = &guid;
    set_threads(&made->backend, offered.threads);
    made->backend.device = &made->device;
    made->backend.iface.get_name = [](ggml_backend_t) { return kName; };
    made->backend.iface.free = [](ggml_backend_t backend) { delete &Backend::of(backend); };
    made->backend.iface.graph_compute = [](ggml_backend_t backend, ggml_cgraph* graph) {
        Backend& self = Backend::of(backend);
        return self.program.compute(*graph, self.cpu, self.threads);
    };
    return &made->backend;
}

ggml_backend_device plain_device() {
    ggml_backend_device device{};
    device.reg = registration();
    device.iface.get_name = [](ggml_backend_dev_t) { return kName; };
    device.iface.get_description = device.iface.get_name;
    device.iface.get_memory = [](ggml_backend_dev_t, size_t* free, size_t* total) {
        *free = *total = 0;
    };
    device.iface.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_ACCEL; };
    device.iface.get_props = [](ggml_backend_dev_t, ggml_backend_dev_props* props) {
        props->name = props->description = kName;
        props->type = GGML_BACKEND_DEVICE_TYPE_ACCEL;
    };
    device.iface.init_backend = make_backend;
    device.iface.get_buffer_type = [](ggml_backend_dev_t) {
        return ggml_backend_cpu_buffer_type();
    };
    device.iface.supports_buft = [](ggml_backend_dev_t, ggml_backend_buffer_type_t type) {
        return ggml_backend_buft_is_host(type);
    };
    return device;
}

// The device that the loader asks about each weight, before it asks ggml's repacking. A weight that
// lands in a device's host buffer type is left in the mapped file, which is all that we want.
ggml_backend_dev_t loading_device() {
    static ggml_backend_buffer_type claim = *ggml_backend_cpu_buffer_type();
    static ggml_backend_device device = [] {
        ggml_backend_device made = plain_device();
        made.iface.get_buffer_type = [](ggml_backend_dev_t) { return &claim; };
        made.iface.get_host_buffer_type = made.iface.get_buffer_type;
        made.iface.supports_op = [](ggml_backend_dev_t, const ggml_tensor* node) {
            if (!covers_product(*offered.isa, *node)) return false;
            if (offered.before_claim) offered.before_claim(*node);
            // Where ggml then leaves it in the file too, each still takes what it is quicker at.
            const Verdict verdict = offered.verdicts->on(*node);
            return verdict.one && verdict.many;
        };
        return made;
    }();
    claim.device = &device;
    return &device;
}

void set_threads(ggml_backend_t backend, int threads) {
    Backend& self = Backend::of(backend);
    cpu_function<ggml_backend_set_n_threads_t>("ggml_backend_set_n_threads")(self.cpu, threads);
    self.threads = threads;
}

void set_abort_callback(ggml_backend_t backend, ggml_abort_callback callback, void* data) {
    cpu_function<ggml_backend_set_abort_callback_t>("ggml_backend_set_abort_callback")(
        Backend::of(backend).cpu, callback, data);
}

void* find_function(ggml_backend_reg_t, const char* text) {
    const std::string_view name = text;
    if (name == "ggml_backend_set_n_threads") return reinterpret_cast<void*>(set_threads);
    if (name == "ggml_backend_set_abort_callback")
        return reinterpret_cast<void*>(set_abort_callback);
    return nullptr;
}

ggml_backend_reg_t registration() {
    static ggml_backend_reg ours{
        GGML_BACKEND_API_VERSION,
        {[](ggml_backend_reg_t) { return kName; }, [](ggml_backend_reg_t) { return size_t{1}; },
         [](ggml_backend_reg_t, size_t) { return loading_device(); }, find_function},
        nullptr};
    return &ours;
}

}  // namespace

Offer::Offer(Terms terms) {
    offered = std::move(terms);
    ggml_backend_register(registration());
}

ggml_backend_dev_t Offer::device() const { return loading_device(); }

Offer::~Offer() {
    ggml_backend_unload(registration());
    offered = {};
}

}  // namespace samovar::kernels
