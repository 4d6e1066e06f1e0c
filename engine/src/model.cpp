#include "model.h"

#include <algorithm>
#include <sstream>

#include "common.h"
#include "context_params.h"
#include "devices.h"
#include "fit.h"
#include "kernels/cpu.h"
#include "lazy_zeroing.h"
#include "library.h"
#include "llama-ext.h"
#include "llama-model.h"
#include "ollama_layout.h"
#include "repacking.h"
#include "utf8.h"

namespace samovar {
namespace {

template <size_t N>
void copy_whole(const std::string& text, char (&field)[N]) {
    if (text.size() >= N) throw EngineError("an override is longer than llama.cpp can hold");
    text.copy(field, text.size());
}

llama_model_kv_override to_llama(const Override& source) {
    llama_model_kv_override out{};
    copy_whole(source.first, out.key);
    if (const auto* flag = std::get_if<bool>(&source.second)) {
        out.tag = LLAMA_KV_OVERRIDE_TYPE_BOOL;
        out.val_bool = *flag;
    } else if (const auto* integer = std::get_if<int64_t>(&source.second)) {
        out.tag = LLAMA_KV_OVERRIDE_TYPE_INT;
        out.val_i64 = *integer;
    } else if (const auto* real = std::get_if<double>(&source.second)) {
        out.tag = LLAMA_KV_OVERRIDE_TYPE_FLOAT;
        out.val_f64 = *real;
    } else {
        out.tag = LLAMA_KV_OVERRIDE_TYPE_STR;
        std::ranges::fill(out.val_str, '\0');
        copy_whole(std::get<std::string>(source.second), out.val_str);
    }
    return out;
}

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

std::vector<llama_model_kv_override> override_table(const std::vector<Override>& overrides) {
    std::vector<llama_model_kv_override> table;
    std::ranges::transform(overrides, std::back_inserter(table), to_llama);
    table.emplace_back();  // an empty key ends the table
    return table;
}

}  // namespace

Model::Model(const std::vector<std::string>& files, const std::vector<Override>& overrides,
             std::function<bool(float)> progress, const Loading& loading)
    : overrides_(overrides), isa_(loading.kernels ? kernels::chosen_isa() : nullptr) {
    if (isa_) verdicts_ = {*isa_, loading.kernel_timings};
    const std::vector<llama_model_kv_override> table = override_table(overrides);
    llama_model_params params = llama_model_default_params();
    params.no_alloc = loading.dry_run;
    if (loading.dry_run) params.load_mode = LLAMA_LOAD_MODE_NONE;
    params.load_mtp = loading.head;
    params.kv_overrides = table.data();
    place(files, loading.placement, params);
    params.progress_callback_user_data = &progress;
    params.progress_callback = [](float done, void* callback) {
        return (*static_cast<decltype(progress)*>(callback))(done);
    };
    std::vector<const char*> paths;
    for (const std::string& file : files) paths.push_back(file.c_str());

    forget_logged_error();
    RepackingAid aid;
    const auto offer = offer_kernels([&](const ggml_tensor& product) {
        aid.without([&] { verdicts_.settle_for(product); });
        const kernels::Verdict verdict = verdicts_.on(product);
        if (verdict.one && verdict.many) claimed_.insert(product.src[0]->name);
    });
    model_.reset(llama_model_load_from_splits(paths.data(), paths.size(), params));
    if (!model_) {
        const std::string reason = logged_error();
        model_ = load_ollama_layout(files[0], params);
        if (!model_) throw EngineError(reason);
        ollama_layout_ = true;
    }
    repacked_bytes_ = aid.repacked_bytes();
    if (llama_model_has_encoder(get()) || !llama_model_has_decoder(get()) ||
        llama_model_is_diffusion(get()) || llama_vocab_type(vocab()) == LLAMA_VOCAB_TYPE_NONE) {
        throw EngineError("it is not a chat model");
    }
    const int wanted = params.n_gpu_layers;
    layers_on_devices_ = wanted < 0 ? layers() : std::min(wanted, layers());
    wholly_on_devices_ = layers_on_devices_ == layers() && !kept_on_cpu_[0].pattern;
}

void Model::place(const std::vector<std::string>& files, const Placement& placement,
                  llama_model_params& params) {
    if (placement.devices.size() > llama_max_devices()) throw EngineError("too many devices");
    std::ranges::transform(placement.devices, std::back_inserter(devices_), find_device);
    devices_.push_back(nullptr);  // ends the list; with no list, llama.cpp would take every device
    params.devices = devices_.data();
    kept_on_cpu_.resize(llama_max_tensor_buft_overrides());
    proportions_ = placement.proportions;
    proportions_.resize(llama_max_devices());
    if (placement.devices.empty()) {
        params.n_gpu_layers = 0;
        return;
    }
    params.split_mode = placement.by_tensor ? LLAMA_SPLIT_MODE_TENSOR : LLAMA_SPLIT_MODE_LAYER;
    if (!placement.proportions.empty()) params.tensor_split = proportions_.data();
    if (placement.fit_tokens) {
        llama_context_params context = context_params(placement.fit_kv_type, 0, true);
        context.n_ctx = placement.fit_tokens;
        std::vector<size_t> margins(llama_max_devices(), placement.fit_margin);
        // Where it finds no answer, loading tries all layers, and fails for want of memory.
        common_fit_params(files, &params, &context, proportions_.data(), kept_on_cpu_.data(),
                          margins.data(), context.n_ctx, nullptr, GGML_LOG_LEVEL_ERROR);
    }
    if (placement.share < 1) {
        Loading dry;
        dry.dry_run = true;
        const int all = Model(files, overrides_, [](float) { return true; }, dry).layers();
        const int fitting = params.n_gpu_layers < 0 ? all : std::min(params.n_gpu_layers, all);
        params.n_gpu_layers = static_cast<int>(fitting * placement.share);
    }
}

std::string Model::tensor_split_obstacle(bool quantized_cache) const {
    if (ollama_layout_) return kOllamaTensorSplit;
    if (!llama_arch_supports_sm_tensor(model_->arch)) {
        return std::string("llama.cpp cannot do that for the ") + llama_arch_name(model_->arch) +
               " architecture";
    }
    // A quantized cache is rotated where 64 divides the heads, and rotating a lone head aborts.
    const llama_hparams& shape = model_->hparams;
    for (uint32_t i = 0; quantized_cache && i < shape.n_layer(); ++i) {
        const bool rotated = shape.n_embd_head_k(i) % 64 == 0 || shape.n_embd_head_v(i) % 64 == 0;
        if (shape.n_head_kv(i) == 1 && rotated) return "with one KV head, that takes an F16 cache";
    }
    return "";
}

bool Model::has_head() const {
    return declares_head() && model_->layers.at(llama_model_n_layer(get())).nextn.eh_proj;
}

std::unique_ptr<kernels::Offer> Model::offer_kernels(
    std::function<void(const ggml_tensor&)> before_claim,
    const kernels::RearrangedWeights* rearranged) const {
    // One more back end would also stop llama.cpp from overlapping the work of several GPUs.
    if (!isa_ || wholly_on_devices_) return nullptr;
    kernels::Terms terms{
        isa_, &verdicts_, {devices_.begin(), devices_.end() - 1}, std::move(before_claim)};
    terms.rearranged = rearranged;
    return std::make_unique<kernels::Offer>(std::move(terms));
}

std::unique_ptr<kernels::Offer> Model::offer_kernels_alone(int threads) const {
    if (!isa_) return nullptr;
    return std::make_unique<kernels::Offer>(kernels::Terms{isa_, &verdicts_, {}, {}, threads});
}

llama_context_ptr Model::new_context(const llama_context_params& params,
                                     const kernels::RearrangedWeights& rearranged) const {
    const auto offer = offer_kernels({}, &rearranged);
    const LazyZeroing lazily;
    return llama_context_ptr(llama_init_from_model(get(), params));
}

kernels::RearrangedWeights Model::worth_rearranging(int threads) const {
    // More threads than this read the file's layout as fast as a desktop's memory gives it.
    constexpr int kMostThreads = 4;
    kernels::RearrangedWeights chosen;
    if (devices_.front()) return chosen;  // a GPU reads large batches' weights from the file
    // In the order of their worth, since memory may not have room for all.
    if (model_->output && claimed_.contains(model_->output->name))
        chosen.add(*isa_, *model_->output, true);
    if (threads > kMostThreads) return chosen;
    for (const bool experts : {false, true}) {
        for (const auto& [name, weights] : model_->tensors_by_name) {
            if (claimed_.contains(name) && experts == (weights->ne[2] > 1))
                chosen.add(*isa_, *weights, false);
        }
    }
    return chosen;
}

bool Model::has_experts() const { return model_->hparams.n_expert > 0; }

std::optional<std::string> Model::metadata(const std::string& key) const {
    for (const auto& [overridden, value] : overrides_) {
        if (overridden != key) continue;
        std::ostringstream text;
        std::visit([&](const auto& typed) { text << typed; }, value);
        return text.str();
    }
    const int length = llama_model_meta_val_str(get(), key.c_str(), nullptr, 0);
    if (length < 0) return std::nullopt;
    std::string value(length, '\0');
    llama_model_meta_val_str(get(), key.c_str(), value.data(), value.size() + 1);
    return value;
}

int Model::long_rope_threshold() const {
    const bool switches = std::ranges::any_of(model_->layers, [](const llama_layer& layer) {
        return layer.rope_long && !layer.rope_freqs;
    });
    return switches ? static_cast<int>(model_->hparams.n_ctx_orig_yarn) : 0;
}

Tokens Model::tokenize(const std::string& text) const {
    return common_tokenize(vocab(), text, /*add_special=*/false, /*parse_special=*/true);
}

Tokens Model::opening() const {
    const llama_token bos = llama_vocab_bos(vocab());
    return llama_vocab_get_add_bos(vocab()) && bos != LLAMA_TOKEN_NULL ? Tokens{bos} : Tokens{};
}

Spelling Model::spell(const Tokens& tokens) const {
    Spelling spelling;
    Utf8Assembler assembler;
    int characters = 0;
    for (const llama_token token : tokens) {
        const std::string text = assembler.feed(common_token_to_piece(vocab(), token));
        characters += static_cast<int>(std::ranges::count_if(text, starts_character));
        spelling.text += text;
        spelling.ends.push_back(assembler.mid_character() ? -1 : characters);
    }
    return spelling;
}

std::vector<SpecialToken> Model::special_tokens() const {
    constexpr int kControl = LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN;
    std::vector<SpecialToken> found;
    for (llama_token id = 0; id < llama_vocab_n_tokens(vocab()); ++id) {
        const int kind = llama_vocab_get_attr(vocab(), id);
        if (kind & (kControl | LLAMA_TOKEN_ATTR_USER_DEFINED)) {
            const std::string text = Utf8Assembler().feed(llama_vocab_get_text(vocab(), id));
            found.push_back({id, text, (kind & kControl) != 0});
        }
    }
    return found;
}

std::string Model::vocabulary() const {
    std::string texts;
    for (llama_token id = 0; id < llama_vocab_n_tokens(vocab()); ++id) {
        texts.append(llama_vocab_get_text(vocab(), id)).push_back('\0');
    }
    return texts;
}

}  // namespace samovar
