#include "projector.h"

#include "context_params.h"
#include "ggml-cpp.h"
#include "gguf.h"
#include "tile.h"

namespace samovar {
namespace {

// Cells that attend both ways go in one batch, whose buffers grow with it.
constexpr int kMostCellsBothWays = 512;

int layers_in(const std::string& file) {
    const gguf_context_ptr header(gguf_init_from_file(file.c_str(), {true, nullptr}));
    const int64_t key = header ? gguf_find_key(header.get(), "clip.vision.block_count") : -1;
    const bool found = key >= 0 && gguf_get_kv_type(header.get(), key) == GGUF_TYPE_UINT32;
    return found ? std::max<int>(1, gguf_get_val_u32(header.get(), key)) : 1;
}

Tile::Position position_of(const mtmd_image_tokens* tile, llama_pos start, size_t cell) {
    const mtmd_decoder_pos at = mtmd_image_tokens_get_decoder_pos(tile, start, cell);
    return {llama_pos(at.t), llama_pos(at.y), llama_pos(at.x), llama_pos(at.z)};
}

}  // namespace

std::vector<SlicedPicture::Piece> SlicedPicture::pieces() const {
    std::vector<Piece> all;
    for (size_t i = 0; i < mtmd_input_chunks_size(chunks_.get()); ++i) {
        const mtmd_input_chunk* chunk = mtmd_input_chunks_get(chunks_.get(), i);
        size_t count = mtmd_input_chunk_get_n_tokens(chunk);
        if (mtmd_input_chunk_get_type(chunk) == MTMD_INPUT_CHUNK_TYPE_TEXT) {
            const llama_token* tokens = mtmd_input_chunk_get_tokens_text(chunk, &count);
            all.emplace_back(Tokens(tokens, tokens + count));
        } else {
            all.emplace_back(std::pair<int, int>(count, mtmd_input_chunk_get_n_pos(chunk)));
        }
    }
    return all;
}

Projector::Projector(std::shared_ptr<const Model> model, const std::string& file, int threads,
                     int most_cells, Progress progress)
    : model_(std::move(model)), layers_(layers_in(file)) {
    ggml_log_callback log = nullptr;
    void* log_data = nullptr;
    llama_log_get(&log, &log_data);
    mtmd_log_set(log, log_data);

    mtmd_context_params params = mtmd_context_params_default();
    params.use_gpu = params.print_timings = params.warmup = false;
    params.n_threads = context_params("f16", threads, false).n_threads;
    const mtmd_memory_usage usual = mtmd_get_memory_usage(file.c_str(), params);
    if (usual.use_non_causal) most_cells = std::min(most_cells, kMostCellsBothWays);
    if (usual.image_max_tokens > most_cells) params.image_max_tokens = most_cells;
    params.cb_eval = observe;
    params.cb_eval_user_data = this;
    params.progress_callback_user_data = &progress;
    params.progress_callback = [](float done, void* callback) {
        return (*static_cast<Progress*>(callback))(done);
    };
    const auto load = [&](ggml_backend_dev_t device) {
        params.use_gpu = device;
        params.device = device;
        forget_logged_error();
        context_.reset(mtmd_init_from_file(file.c_str(), model_->get(), params));
    };
    // The model may have left no room on its GPU.
    if (model_->first_device()) load(model_->first_device());
    if (!context_) {
        const auto offer = model_->offer_kernels_alone(params.n_threads);
        load(offer ? offer->device() : nullptr);
    }
    if (!context_) throw EngineError(logged_error());
    if (!mtmd_support_vision(context_.get())) throw EngineError("it is not for pictures");
}

SlicedPicture Projector::slice(int width, int height, Bytes rgb) const {
    if (width <= 0 || height <= 0 || (!rgb.empty() && rgb.size() != size_t{3} * width * height)) {
        throw std::invalid_argument("the pixels do not fit the size");
    }
    const mtmd::bitmap_ptr bitmap(
        mtmd_bitmap_init(width, height, rgb.empty() ? nullptr : rgb.data()));
    const mtmd_input_part part{nullptr, bitmap.get()};
    const mtmd_input_part* parts[] = {&part};
    SlicedPicture sliced;
    forget_logged_error();
    if (mtmd_tokenize_from_parts(context_.get(), sliced.chunks_.get(), parts, 1, false)) {
        throw EngineError(logged_error());
    }
    return sliced;
}

std::string Projector::encode(const SlicedPicture& picture, size_t piece, Progress progress) {
    const mtmd_input_chunk* chunk = mtmd_input_chunks_get(picture.chunks_.get(), piece);
    const mtmd_image_tokens* tile = chunk ? mtmd_input_chunk_get_tokens_image(chunk) : nullptr;
    if (!tile) throw std::invalid_argument("that piece is no tile");
    layers_done_ = 0;
    given_up_ = false;
    progress_ = std::move(progress);
    forget_logged_error();
    const int status = mtmd_encode_chunk(context_.get(), chunk);
    progress_ = nullptr;
    if (given_up_) return {};
    if (status) throw EngineError("encoding a picture failed: " + logged_error());

    std::vector<Tile::Place> places(mtmd_input_chunk_get_n_tokens(chunk));
    for (size_t cell = 0; cell < places.size(); ++cell) {
        auto& [first, moves] = places[cell];
        first = position_of(tile, 0, cell);
        moves = position_of(tile, 1, cell);
        for (size_t axis = 0; axis < moves.size(); ++axis) moves[axis] -= first[axis];
    }
    const Tile::Shape shape{static_cast<int32_t>(places.size()), mtmd_input_chunk_get_n_pos(chunk),
                            llama_model_n_embd_inp(model_->get()),
                            mtmd_decode_use_non_causal(context_.get(), chunk)};
    return Tile::pack(shape, places, mtmd_get_output_embd(context_.get()));
}

// mtmd has no way to abort, but a graph stops at a watched node if its watcher says so.
bool Projector::observe(ggml_tensor* node, bool ask, void* projector) {
    auto& self = *static_cast<Projector*>(projector);
    const bool attends = node->op == GGML_OP_FLASH_ATTN_EXT || node->op == GGML_OP_SOFT_MAX;
    if (ask) return attends || self.given_up_;
    const float done = std::min(1.0f, static_cast<float>(++self.layers_done_) / self.layers_);
    self.given_up_ = self.given_up_ || (self.progress_ && !self.progress_(done));
    return !self.given_up_;
}

}  // namespace samovar
