#include "context.h"

#include <cstring>
#include <optional>

#include "llama-memory-hybrid-iswa.h"
#include "llama-memory-hybrid.h"

namespace samovar {
namespace {

constexpr const char* kMisfit = "the saved state does not fit this model";

// The cache that has a cell for every token, or null where there is none. Other kinds of memory
// give no answer: some abort on a ranged copy, so none of them is cut into segments.
std::optional<const llama_memory_i*> growing_part(const llama_memory_i* memory) {
    if (exactly<llama_kv_cache>(memory)) return memory;
    if (exactly<llama_memory_recurrent>(memory)) return nullptr;
    if (auto* windowed = exactly<llama_kv_cache_iswa>(memory)) return windowed->get_base();
    if (auto* hybrid = exactly<llama_memory_hybrid>(memory)) return hybrid->get_mem_attn();
    if (auto* both = exactly<llama_memory_hybrid_iswa>(memory)) {
        return both->get_mem_attn()->get_base();
    }
    return std::nullopt;
}

bool is_raised(void* interrupt) { return static_cast<const Interrupt*>(interrupt)->raised; }

}  // namespace

Context::Context(std::shared_ptr<const Model> model, int capacity, const std::string& kv_type,
                 int threads, bool snapshots)
    : model_(std::move(model)),
      params_(
          context_params(kv_type, threads, model_->wholly_on_devices() || model_->has_experts())),
      rearranged_(model_->worth_rearranging(params_.n_threads)),
      snapshots_(snapshots) {
    allocate(capacity);
    if (!memory()) throw EngineError("it is not a chat model");
    snapshots_ = snapshots_ || !growing_part(memory());
    if (!snapshots_) empty_tail_ = read_state(kScratch, kPartial).substr(kBlobHeader);
}

void Context::allocate(int capacity) {
    head_.reset();
    batch_.reset();
    landing_ = {};
    context_.reset();
    length_ = 0;
    params_.n_ctx = capacity;
    forget_logged_error();
    context_ = model_->new_context(params_, rearranged_);
    if (!context_) throw EngineError(logged_error());
    batch_.reset(llama_batch_ext_init(get()));
    if (memory() && growing_part(memory()))
        head_ = MultiTokenHead::make(*model_, params_, rearranged_);
    if (const auto* part = memory() ? growing_part(memory()).value_or(nullptr) : nullptr) {
        landing_ = Landing(*static_cast<const llama_kv_cache*>(part));
    }
    if (head_) llama_set_embeddings_nextn(get(), true, /*masked=*/false);
}

bool Context::takes_back() const {
    return rewinds_freely() || (!snapshots_ && exactly<llama_kv_cache_iswa>(memory()));
}

size_t Context::bytes_per_token() const {
    const llama_memory_i* part = growing_part(memory()).value_or(memory());
    if (!part) return 0;
    size_t bytes = 0;
    for (const auto& [buffer_type, size] : part->memory_breakdown()) bytes += size;
    return bytes / capacity();
}

bool Context::evaluate(const Tokens& tokens, int outputs, const Interrupt& interrupt, int best) {
    const int count = static_cast<int>(tokens.size());
    if (outputs > kMostOutputs) throw std::invalid_argument("too many outputs");
    const llama_pos start = position_of(length_);
    const auto fill = [&] {
        for (int i = 0; i < count; ++i) {
            const llama_pos position = start + i;
            if (llama_batch_ext_add_token(batch_.get(), kLive, tokens[i]) != i) {
                throw std::invalid_argument("too many tokens, or one outside the vocabulary");
            }
            llama_batch_ext_set_pos(batch_.get(), i, &position);
            if (i >= count - outputs) llama_batch_ext_set_output_logits(batch_.get(), i, true);
        }
        return false;
    };
    {
        const std::unique_ptr<int, void (*)(int*)> all_again(&rearranged_.best,
                                                             [](int* asked) { *asked = 0; });
        rearranged_.best = best;
        if (!process(count, fill, interrupt)) return false;
    }
    if (head_) head_->observe(batch_begin_, tokens, llama_get_embeddings_nextn(get()));
    return true;
}

bool Context::evaluate_tile(const Tile& tile, const Interrupt& interrupt) {
    const Tile::Shape& shape = tile.shape;
    if (shape.width != llama_model_n_embd_inp(model_->get())) {
        throw std::invalid_argument("the tile is another model's");
    }
    if (shape.both_ways && shape.cells > batch()) {
        params_.n_batch = params_.n_ubatch = shape.cells;
        resize(capacity());
    }
    const llama_pos start = position_of(length_);
    int cell = 0;
    const auto fill = [&] {
        for (int i = 0; i < batch() && cell < shape.cells; ++i, ++cell) {
            const llama_embd row{tile.row(cell), 1, static_cast<size_t>(shape.width)};
            if (llama_batch_ext_add_embd(batch_.get(), kLive, row) != i) fail("a tile was refused");
            llama_batch_ext_set_pos(batch_.get(), i, tile.position(cell, start).data());
        }
        return cell < shape.cells;
    };
    const std::unique_ptr<llama_context, void (*)(llama_context*)> causal_again(
        get(), [](llama_context* context) { llama_set_causal_attn(context, true); });
    llama_set_causal_attn(get(), !shape.both_ways);
    if (!process(shape.cells, fill, interrupt)) return false;
    note_tile(batch_begin_, shape.cells, shape.positions);
    if (head_) head_->observe(batch_begin_, {}, nullptr);
    batch_begin_ = length_;
    return true;
}

bool Context::process(int count, const std::function<bool()>& fill, const Interrupt& interrupt) {
    // Aborting leaves recurrent state half updated, so it takes a checkpoint to go back to.
    // A few tokens are over too soon to be worth one.
    const bool abortable = !snapshots_ && count > kMostOutputs;
    const std::string before = abortable && !rewinds_freely() ? save_checkpoint() : "";
    int status = 0;
    for (bool more = true; more && status == 0;) {
        llama_batch_ext_clear(batch_.get());
        more = fill();
        if (abortable) {
            llama_set_abort_callback(get(), is_raised, const_cast<Interrupt*>(&interrupt));
        }
        forget_logged_error();
        status = llama_process(get(), LLAMA_PROCESS_TYPE_DECODE, batch_.get());
        llama_synchronize(get());
        if (abortable) llama_set_abort_callback(get(), nullptr, nullptr);
    }

    constexpr int kAborted = 2;
    if (status == kAborted) {
        if (length_ == 0 || rewinds_freely()) {
            truncate(length_);
        } else {
            load_checkpoint(as_bytes(before), length_);
        }
        return false;
    }
    if (status != 0) fail("evaluation failed: " + logged_error());
    batch_begin_ = std::exchange(length_, length_ + count);
    return true;
}

llama_pos Context::position_of(int cell) const {
    const auto later = lags_.upper_bound(cell);
    return cell - (later == lags_.begin() ? 0 : std::prev(later)->second);
}

void Context::note_tile(int begin, int cells, int positions) {
    const llama_pos next = position_of(begin) + positions;
    lags_[begin + cells] = begin + cells - next;
}

void Context::set_length(int length) {
    length_ = length;
    lags_.erase(lags_.upper_bound(length), lags_.end());
}

std::span<const float> Context::logits(int index) const {
    const float* row = llama_get_logits_ith(get(), index);
    if (!row) throw std::logic_error("the last batch asked for no logits");
    return {row, row + llama_vocab_n_tokens(model_->vocab())};
}

void Context::clear() {
    llama_memory_clear(memory(), /*data=*/snapshots_);
    set_length(0);
}

void Context::truncate(int length) {
    if (length == 0) return clear();
    // A sliding window would report success here, with the cells that it needs gone.
    const bool reaches = rewinds_freely() || (takes_back() && length >= batch_begin_);
    if (!reaches || length > length_) throw std::logic_error("cannot rewind to there");
    llama_memory_seq_rm(memory(), kLive, position_of(length), -1);
    set_length(length);
}

void Context::resize(int capacity) {
    const int length = length_;
    const int previous = this->capacity();
    const std::string state = length ? read_state(kLive, kWhole) : "";
    const std::string head_state = head_ ? head_->save_segment(0, length) : "";
    try {
        allocate(capacity);
    } catch (const EngineError&) {
        lags_.clear();
        allocate(previous);
        throw;
    }
    if (length) write_state(as_bytes(state), kLive, kWhole);
    if (head_) head_->load_segment(as_bytes(head_state), 0, length);
    length_ = batch_begin_ = length;
}

std::string Context::save_segment(int begin, int end) {
    if (begin < 0 || begin >= end || end > length_) throw std::out_of_range("no such tokens");
    if (snapshots_) return {};
    llama_memory_seq_cp(memory(), kLive, kScratch, position_of(begin), position_of(end));
    const size_t tail = llama_state_seq_get_size_ext(get(), kScratch, kPartial) - kBlobHeader;
    std::string blob = read_state(kScratch, kWhole);
    llama_memory_seq_rm(memory(), kScratch, -1, -1);
    blob.replace(blob.size() - tail, tail, empty_tail_);
    // The head's cells follow, and then their size. Whoever loads it may or may not use a head.
    if (model_->declares_head()) {
        const std::string cells = head_ ? head_->save_segment(begin, end) : "";
        const uint64_t size = cells.size();
        blob.append(cells).append(reinterpret_cast<const char*>(&size), sizeof size);
    }
    return blob;
}

std::vector<Piece> Context::landing(int begin, int count) const {
    return snapshots_ ? std::vector<Piece>{} : landing_.pieces(begin, count);
}

void Context::load_segment(Bytes segment, int count, int tile_positions) {
    if (!snapshots_ && model_->declares_head()) {
        uint64_t size = 0;
        if (segment.size() < sizeof size) fail(kMisfit);
        std::memcpy(&size, segment.last(sizeof size).data(), sizeof size);
        segment = segment.first(segment.size() - sizeof size);
        if (size > segment.size()) fail(kMisfit);
        if (head_) head_->load_segment(segment.last(size), length_, length_ + count);
        segment = segment.first(segment.size() - size);
    }
    if (!snapshots_) {
        const bool worked = landing_.is_remainder(segment, count, empty_tail_.size())
                                ? landing_.append(get(), segment, length_, count)
                                : append_segment(get(), segment);
        if (!worked) fail(kMisfit);
    }
    if (tile_positions) note_tile(length_, count, tile_positions);
    batch_begin_ = length_ += count;
    if (rewinds_freely()) require_length();
}

llama_state_seq_flags Context::checkpoint_flags() const { return snapshots_ ? kWhole : kPartial; }

std::string Context::save_checkpoint() { return read_state(kLive, checkpoint_flags()); }

void Context::load_checkpoint(Bytes checkpoint, int length) {
    if (length > length_) throw std::logic_error("a checkpoint needs its segments first");
    write_state(checkpoint, kLive, checkpoint_flags());
    if (!snapshots_ && !llama_memory_seq_rm(memory(), kLive, position_of(length), -1)) {
        fail("the checkpoint belongs to a later token");
    }
    set_length(batch_begin_ = length);
    require_length();
}

std::string Context::read_state(llama_seq_id sequence, llama_state_seq_flags flags) {
    std::string blob = read_sequence(get(), sequence, flags);
    if (blob.empty()) fail("the state could not be read");
    return blob;
}

void Context::write_state(Bytes state, llama_seq_id sequence, llama_state_seq_flags flags) {
    if (!write_sequence(get(), state, sequence, flags)) fail(kMisfit);
}

void Context::require_length() {
    // Under M-RoPE, the cells of a tile all have its first position.
    const llama_pos missing = position_of(length_) - 1 - llama_memory_seq_pos_max(memory(), kLive);
    if (missing < 0 || (missing > 0 && !lags_.contains(length_))) {
        fail("the saved state belongs to other positions");
    }
}

void Context::fail(const std::string& what) {
    // The data goes too: a NaN left in a masked cell would still poison attention.
    llama_memory_clear(memory(), /*data=*/true);
    set_length(0);
    throw EngineError(what);
}

}  // namespace samovar
