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
      params_(context_params(kv_type, threads, model_->wholly_on_devices())),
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
    context_ = model_->new_context(params_);
    if (!context_) throw EngineError(logged_error());
    batch_.reset(llama_batch_ext_init(get()));
    if (memory() && growing_part(memory())) head_ = MultiTokenHead::make(*model_, params_);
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

bool Context::evaluate(const Tokens& tokens, int outputs, const Interrupt& interrupt) {
    const int count = static_cast<int>(tokens.size());
    if (outputs > kMostOutputs) throw std::invalid_argument("too many outputs");
    llama_batch_ext_clear(batch_.get());
    for (int i = 0; i < count; ++i) {
        const llama_pos position = length_ + i;
        if (llama_batch_ext_add_token(batch_.get(), kLive, tokens[i]) != i) {
            throw std::invalid_argument("too many tokens, or one outside the vocabulary");
        }
        llama_batch_ext_set_pos(batch_.get(), i, &position);
        if (i >= count - outputs) llama_batch_ext_set_output_logits(batch_.get(), i, true);
    }

    // Aborting leaves recurrent state half updated, so it takes a checkpoint to go back to.
    // A few tokens are over too soon to be worth one.
    const bool abortable = !snapshots_ && count > kMostOutputs;
    const std::string before = abortable && !rewinds_freely() ? save_checkpoint() : "";
    if (abortable) llama_set_abort_callback(get(), is_raised, const_cast<Interrupt*>(&interrupt));
    forget_logged_error();
    const int status = llama_process(get(), LLAMA_PROCESS_TYPE_DECODE, batch_.get());
    llama_synchronize(get());
    if (abortable) llama_set_abort_callback(get(), nullptr, nullptr);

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
    if (head_) head_->observe(length_, tokens, llama_get_embeddings_nextn(get()));
    batch_begin_ = std::exchange(length_, length_ + count);
    return true;
}

std::span<const float> Context::logits(int index) const {
    const float* row = llama_get_logits_ith(get(), index);
    if (!row) throw std::logic_error("the last batch asked for no logits");
    return {row, row + llama_vocab_n_tokens(model_->vocab())};
}

void Context::clear() {
    llama_memory_clear(memory(), /*data=*/snapshots_);
    length_ = 0;
}

void Context::truncate(int length) {
    if (length == 0) return clear();
    // A sliding window would report success here, with the cells that it needs gone.
    const bool reaches = rewinds_freely() || (takes_back() && length >= batch_begin_);
    if (!reaches || length > length_) throw std::logic_error("cannot rewind to there");
    llama_memory_seq_rm(memory(), kLive, length, -1);
    length_ = length;
}

void Context::resize(int capacity) {
    const int length = length_;
    const int previous = this->capacity();
    const std::string state = length ? read_state(kLive, kWhole) : "";
    const std::string head_state = head_ ? head_->save_segment(0, length) : "";
    try {
        allocate(capacity);
    } catch (const EngineError&) {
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
    llama_memory_seq_cp(memory(), kLive, kScratch, begin, end);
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

void Context::load_segment(Bytes segment, int count) {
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
    batch_begin_ = length_ += count;
    if (rewinds_freely()) require_length();
}

llama_state_seq_flags Context::checkpoint_flags() const { return snapshots_ ? kWhole : kPartial; }

std::string Context::save_checkpoint() { return read_state(kLive, checkpoint_flags()); }

void Context::load_checkpoint(Bytes checkpoint, int length) {
    if (length > length_) throw std::logic_error("a checkpoint needs its segments first");
    write_state(checkpoint, kLive, checkpoint_flags());
    if (!snapshots_ && !llama_memory_seq_rm(memory(), kLive, length, -1)) {
        fail("the checkpoint belongs to a later token");
    }
    length_ = batch_begin_ = length;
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
    if (llama_memory_seq_pos_max(memory(), kLive) != length_ - 1) {
        fail("the saved state belongs to other positions");
    }
}

void Context::fail(const std::string& what) {
    // The data goes too: a NaN left in a masked cell would still poison attention.
    llama_memory_clear(memory(), /*data=*/true);
    length_ = 0;
    throw EngineError(what);
}

}  // namespace samovar
