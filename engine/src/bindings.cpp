// samovar._engine. Bindings convert, release the GIL, and call. The stub is _engine.pyi.
#include <pybind11/functional.h>
#include <pybind11/native_enum.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "chat_template.h"
#include "context.h"
#include "devices.h"
#include "inspect.h"
#include "kernels/cpu.h"
#include "kernels/program.h"
#include "library.h"
#include "model.h"
#include "projector.h"
#include "reply.h"
#include "sampler.h"

namespace py = pybind11;
using namespace py::literals;
using namespace samovar;

namespace {

using WithoutGil = py::call_guard<py::gil_scoped_release>;

template <typename Produce>
py::bytes bytes_without_gil(Produce produce) {
    std::string blob;
    {
        py::gil_scoped_release release;
        blob = produce();
    }
    return blob;
}

template <auto load, typename... Numbers>
void load_without_gil(Context& context, const py::buffer& buffer, Numbers... numbers) {
    const py::buffer_info view = buffer.request();
    if (view.ndim != 1 || view.strides[0] != 1) throw py::type_error("expected contiguous bytes");
    py::gil_scoped_release release;
    (context.*load)({static_cast<const uint8_t*>(view.ptr), static_cast<size_t>(view.size)},
                    numbers...);
}

void bind_model(py::module_& module) {
    py::classh<Placement>(module, "Placement")
        .def(py::init<std::vector<std::string>, bool, std::vector<float>, int, std::string, size_t,
                      float>(),
             "devices"_a, py::kw_only(), "by_tensor"_a = false,
             "proportions"_a = std::vector<float>{}, "fit_tokens"_a = 0, "fit_kv_type"_a = "f16",
             "fit_margin"_a = 0, "share"_a = 1.0f);
    py::classh<Model>(module, "Model")
        .def(py::init([](const std::vector<std::string>& files,
                         const std::vector<Override>& overrides,
                         std::function<bool(float)> progress, bool dry_run, bool kernels, bool head,
                         const std::optional<Placement>& placement,
                         const std::optional<std::filesystem::path>& kernel_timings) {
                 const py::gil_scoped_release release;
                 return std::make_unique<Model>(
                     files, overrides, std::move(progress),
                     Loading{dry_run, kernels, head, placement.value_or(Placement{}),
                             kernel_timings.value_or("")});
             }),
             "files"_a, "overrides"_a, "progress"_a, py::kw_only(), "dry_run"_a = false,
             "kernels"_a = true, "head"_a = false, "placement"_a = py::none(),
             "kernel_timings"_a = py::none())
        .def_property_readonly("vocabulary_size", &Model::vocabulary_size)
        .def_property_readonly("layers", &Model::layers)
        .def_property_readonly("layers_on_devices", &Model::layers_on_devices)
        .def_property_readonly("wholly_on_devices", &Model::wholly_on_devices)
        .def("tensor_split_obstacle", &Model::tensor_split_obstacle, "quantized_cache"_a)
        .def_property_readonly("declares_head", &Model::declares_head)
        .def("metadata", &Model::metadata, "key"_a)
        .def_property_readonly("trained_context", &Model::trained_context)
        .def_property_readonly("weight_bytes", &Model::weight_bytes)
        .def_property_readonly("mapped_bytes", &Model::mapped_bytes)
        .def_property_readonly("long_rope_threshold", &Model::long_rope_threshold)
        .def_property_readonly("opening", &Model::opening)
        .def("tokenize", &Model::tokenize, "text"_a, WithoutGil())
        .def(
            "spell",
            [](const Model& model, const Tokens& tokens) {
                Spelling spelling = model.spell(tokens);
                return std::pair(std::move(spelling.text), std::move(spelling.ends));
            },
            "tokens"_a)
        .def(
            "is_end",
            [](const Model& model, llama_token token) {
                return llama_vocab_is_eog(model.vocab(), token);
            },
            "token"_a)
        .def("special_tokens",
             [](const Model& model) {
                 py::list found;
                 for (const auto& [id, text, control] : model.special_tokens()) {
                     found.append(py::make_tuple(id, text, control));
                 }
                 return found;
             })
        .def("vocabulary", [](const Model& model) { return py::bytes(model.vocabulary()); });
}

void bind_context(py::module_& module) {
    py::classh<Guess>(module, "Guess")
        .def_readonly("token", &Guess::token)
        .def_readonly("probability", &Guess::probability);
    py::classh<Context>(module, "Context")
        .def(py::init<std::shared_ptr<const Model>, int, const std::string&, int, bool>(),
             "model"_a, "capacity"_a, "kv_type"_a = "f16", "threads"_a = 0, "snapshots"_a = false,
             WithoutGil())
        .def_property_readonly("length", &Context::length)
        .def_property_readonly("capacity", &Context::capacity)
        .def_property_readonly("bytes_per_token", &Context::bytes_per_token)
        .def_property_readonly("rewinds_freely", &Context::rewinds_freely)
        .def("evaluate", &Context::evaluate, "tokens"_a, "outputs"_a, "interrupt"_a, "best"_a = 0,
             WithoutGil())
        .def(
            "rearrange_some",
            [](Context& context, size_t room) { return context.rearranged().advance(room); },
            "room"_a, WithoutGil())
        .def_property_readonly("rearrangeable_bytes",
                               [](Context& context) { return context.rearranged().bytes(); })
        .def_property_readonly("rearranged_bytes",
                               [](Context& context) { return context.rearranged().bytes_done(); })
        .def(
            "evaluate_tile",
            [](Context& context, std::string_view tile, const Interrupt& interrupt) {
                return context.evaluate_tile(Tile(as_bytes(tile)), interrupt);
            },
            "tile"_a, "interrupt"_a, WithoutGil())
        .def(
            "logits",
            [](const Context& context, int index) {
                const auto row = context.logits(index);
                return std::vector(row.begin(), row.end());
            },
            "index"_a = -1)
        .def(
            "likeliest", [](const Context& context) { return likeliest(context.get()); },
            WithoutGil())
        .def_property_readonly("batch", &Context::batch)
        .def_property_readonly("has_segments", &Context::has_segments)
        .def_property_readonly("takes_back", &Context::takes_back)
        .def_property_readonly("has_head", [](const Context& context) { return !!context.head(); })
        .def(
            "guess",
            [](Context& context, int position, llama_token token, bool follows) {
                return context.head() ? context.head()->guess(position, token, follows)
                                      : std::nullopt;
            },
            "position"_a, "token"_a, "follows"_a, WithoutGil())
        .def("truncate", &Context::truncate, "length"_a)
        .def("resize", &Context::resize, "capacity"_a, WithoutGil())
        .def(
            "save_segment",
            [](Context& context, int begin, int end) {
                return bytes_without_gil([&] { return context.save_segment(begin, end); });
            },
            "begin"_a, "end"_a)
        .def(
            "landing",
            [](const Context& context, int begin, int count) {
                py::list pieces;
                for (const auto& [offset, place] : context.landing(begin, count)) {
                    pieces.append(py::make_tuple(
                        offset, py::memoryview::from_memory(place.data(), std::ssize(place))));
                }
                return pieces;
            },
            "begin"_a, "count"_a)
        .def("load_segment", load_without_gil<&Context::load_segment, int, int>, "segment"_a,
             "count"_a, "tile_positions"_a = 0)
        .def("save_checkpoint",
             [](Context& context) {
                 return bytes_without_gil([&] { return context.save_checkpoint(); });
             })
        .def("load_checkpoint", load_without_gil<&Context::load_checkpoint, int>, "checkpoint"_a,
             "length"_a);
}

void bind_projector(py::module_& module) {
    py::classh<SlicedPicture>(module, "SlicedPicture")
        .def_property_readonly("pieces", &SlicedPicture::pieces);
    py::classh<Projector>(module, "Projector")
        .def(py::init<std::shared_ptr<const Model>, const std::string&, int, int,
                      Projector::Progress>(),
             "model"_a, "file"_a, "threads"_a, "most_cells"_a, "progress"_a, WithoutGil())
        .def(
            "slice",
            [](const Projector& projector, int width, int height, std::string_view rgb) {
                return projector.slice(width, height, as_bytes(rgb));
            },
            "width"_a, "height"_a, "rgb"_a, WithoutGil())
        .def(
            "encode",
            [](Projector& projector, const SlicedPicture& picture, size_t piece,
               const Projector::Progress& progress) {
                return bytes_without_gil(
                    [&] { return projector.encode(picture, piece, progress); });
            },
            "picture"_a, "piece"_a, "progress"_a);
}

void bind_template(py::module_& module) {
    py::native_enum<Ending>(module, "Ending", "enum.Enum")
        .value("NOTHING", Ending::kNothing)
        .value("NEW_REPLY", Ending::kNewReply)
        .value("OPEN_REPLY", Ending::kOpenReply)
        .finalize();
    py::classh<common_chat_params>(module, "Rendering")
        .def_property_readonly("parts",
                               [](const common_chat_params& rendering) {
                                   py::list parts;
                                   for (const auto& [text, is_input] : rendering.prompt.parts) {
                                       parts.append(py::make_tuple(text, is_input));
                                   }
                                   return parts;
                               })
        .def_property_readonly("may_reason_next", may_reason_next)
        .def_readonly("generation_prompt", &common_chat_params::generation_prompt);
    py::classh<Form>(module, "Form")
        .def(py::init<std::vector<Tool>, std::string, bool, std::string>(), "tools"_a,
             "tool_choice"_a, "parallel_calls"_a, "schema"_a);
    py::classh<ChatTemplate>(module, "ChatTemplate")
        .def(py::init<const Model&, const std::string&>(), "model"_a, "source"_a, WithoutGil())
        .def("render", &ChatTemplate::render, "turns"_a, "ending"_a, "thinking"_a, "arguments"_a,
             "form"_a, WithoutGil())
        .def_property_readonly("knows_tools", &ChatTemplate::knows_tools);
}

void bind_generation(py::module_& module) {
    py::classh<Sampler>(module, "Sampler")
        .def(py::init([](std::shared_ptr<const Model> model, const Tokens& history,
                         std::optional<float> temperature, std::optional<int> top_k,
                         std::optional<float> top_p, std::optional<float> min_p,
                         std::optional<float> repeat_penalty, std::optional<uint32_t> seed,
                         std::optional<float> presence_penalty, float frequency_penalty,
                         const Tokens& begun, const common_chat_params* rendering) {
                 return Sampler(std::move(model),
                                {temperature, top_k, top_p, min_p, repeat_penalty, seed,
                                 presence_penalty, frequency_penalty},
                                history, begun, rendering);
             }),
             "model"_a, "history"_a, py::kw_only(), "temperature"_a = py::none(),
             "top_k"_a = py::none(), "top_p"_a = py::none(), "min_p"_a = py::none(),
             "repeat_penalty"_a = py::none(), "seed"_a = py::none(),
             "presence_penalty"_a = py::none(), "frequency_penalty"_a = 0.0f, "begun"_a = Tokens{},
             "rendering"_a = py::none())
        .def("sample", &Sampler::sample, "context"_a, "index"_a = -1, py::kw_only(),
             "plainly"_a = false, WithoutGil())
        .def_property_readonly("best", &Sampler::best)
        .def_property_readonly("candidates", &Sampler::candidates);
    py::classh<Reply>(module, "Reply")
        .def(py::init<std::shared_ptr<const Model>, const common_chat_params&,
                      std::vector<std::string>, const Tokens&, const Tokens&>(),
             "model"_a, "rendering"_a, "stops"_a, "end_of_turn"_a, "begun"_a)
        .def("push", &Reply::push, "token"_a, WithoutGil())
        .def("read", &Reply::read, "final"_a, WithoutGil())
        .def_property_readonly("stop_string", &Reply::stop_string)
        .def_property_readonly("tokens", &Reply::tokens);
}

void bind_devices(py::module_& module) {
    py::classh<Device>(module, "BackendDevice")
        .def_readonly("name", &Device::name)
        .def_readonly("description", &Device::description)
        .def_readonly("shares_memory", &Device::shares_memory)
        .def_readonly("free", &Device::free)
        .def_readonly("total", &Device::total);
    module.def("local_devices", local_devices, "backend"_a, WithoutGil());
    module.def("remote_devices", remote_devices, "address"_a, WithoutGil());
    module.def("built_backends", built_backends);
    module.def("cpu_description", cpu_description);
}

void bind_inspect(py::module_& module) {
    module.def(
        "memory_use",
        [](const Context& context) {
            py::dict uses;
            for (const auto& [name, use] : memory_use(context)) {
                uses[py::str(name)] = py::make_tuple(use.weights, use.state, use.compute);
            }
            return uses;
        },
        "context"_a);
    module.def("chosen_kernels",
               [] { return kernels::chosen_isa() ? kernels::chosen_isa()->name : ""; });
    module.def("kernel_usage", [] {
        return std::pair(kernels::usage.products.load(), kernels::usage.attentions.load());
    });
    module.def("states_updated_in_place", [] { return kernels::usage.states_in_place.load(); });
    module.def("rearranged_reads", [] { return kernels::usage.rearranged.load(); });
    module.def("logits_left_rough", [] { return kernels::logits_left_rough.load(); });
    module.def("overrides_taken", overrides_taken, "load"_a);
}

}  // namespace

PYBIND11_MODULE(_engine, module) {
    const py::object folder =
        py::module_::import("os.path").attr("dirname")(module.attr("__spec__").attr("origin"));
    start_library(folder.cast<std::string>() + "/backends");
    module.attr("HAS_KERNELS") = kernels::chosen_isa() != nullptr;
    module.attr("LLAMA_PIN") = SAMOVAR_LLAMA_PIN;
    module.attr("MOST_OUTPUTS") = kMostOutputs;
    py::register_exception<EngineError>(module, "EngineError");
    py::register_exception<GrammarError>(module, "GrammarError");
    py::classh<Interrupt>(module, "Interrupt")
        .def(py::init())
        .def_property_readonly("is_set",
                               [](const Interrupt& interrupt) { return interrupt.raised.load(); })
        .def("set", [](Interrupt& interrupt) { interrupt.raised = true; });
    bind_model(module);
    bind_context(module);
    bind_projector(module);
    bind_template(module);
    bind_generation(module);
    bind_devices(module);
    bind_inspect(module);
}
