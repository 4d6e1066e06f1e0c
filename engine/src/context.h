#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "context_params.h"
#include "head.h"
#include "landing.h"
#include "library.h"
#include "model.h"
#include "sequence.h"
#include "tile.h"

namespace samovar {

// One sequence of evaluated tokens, and the means to move its state in and out as bytes.
// Lengths count cells: one for a token, and many for a tile, which no length may fall inside.
// For one thread at a time. After any EngineError the sequence is empty.
class Context {
  public:
    // `snapshots` treats the memory as one that cannot be cut into segments.
    Context(std::shared_ptr<const Model> model, int capacity, const std::string& kv_type,
            int threads, bool snapshots);

    llama_context* get() const { return context_.get(); }
    int length() const { return length_; }
    int capacity() const { return static_cast<int>(llama_n_ctx(get())); }
    int batch() const { return static_cast<int>(params_.n_batch); }
    // What one more token of capacity costs.
    size_t bytes_per_token() const;
    // False if part of the memory can only go back to a checkpoint.
    bool rewinds_freely() const { return !snapshots_ && empty_tail_.empty(); }
    // False if a checkpoint is as large as the whole state.
    bool has_segments() const { return !snapshots_; }
    // True if truncate() can go back into the last batch. A sliding window can: a batch overwrites
    // only cells that were out of sight before it.
    bool takes_back() const;
    MultiTokenHead* head() const { return head_.get(); }
    kernels::RearrangedWeights& rearranged() { return rearranged_; }

    // Appends at most batch() tokens, with logits for the last `outputs` of them. False if
    // interrupted, and then nothing has changed. Unless `best` is 0, only that many of the highest
    // logits need be exact.
    bool evaluate(const Tokens& tokens, int outputs, const Interrupt& interrupt, int best);
    // Appends a whole tile, in the same way.
    bool evaluate_tile(const Tile& tile, const Interrupt& interrupt);
    // By a token's place in the last batch; -1 is its end.
    std::span<const float> logits(int index) const;

    void clear();
    // Only where rewinds_freely(), or takes_back() as far as that.
    void truncate(int length);
    // Moves the state into a new allocation.
    void resize(int capacity);

    // The part of the state that belongs to tokens [begin, end) alone.
    std::string save_segment(int begin, int end);
    // Where most of a segment may be read to before it is loaded. Valid until the next resize().
    std::vector<Piece> landing(int begin, int count) const;
    // Appends `count` tokens, from a whole segment or from what its landing() left over. Unless
    // rewinds_freely(), a checkpoint must follow the last segment.
    // A tile is a segment of its own, and comes with the number of its positions.
    void load_segment(Bytes segment, int count, int tile_positions);
    // The part of the state that segments do not hold, as it is now.
    std::string save_checkpoint();
    // Goes back to when the sequence had `length` tokens.
    void load_checkpoint(Bytes checkpoint, int length);

  private:
    void allocate(int capacity);
    // Runs the batches that `fill` makes, until it returns false, and appends `count` cells.
    bool process(int count, const std::function<bool()>& fill, const Interrupt& interrupt);
    llama_pos position_of(int cell) const;
    void note_tile(int begin, int cells, int positions);
    void set_length(int length);
    llama_memory_t memory() const { return llama_get_memory(get()); }
    llama_state_seq_flags checkpoint_flags() const;
    std::string read_state(llama_seq_id sequence, llama_state_seq_flags flags);
    void write_state(Bytes state, llama_seq_id sequence, llama_state_seq_flags flags);
    void require_length();
    [[noreturn]] void fail(const std::string& what);

    std::shared_ptr<const Model> model_;
    llama_context_params params_;
    kernels::RearrangedWeights rearranged_;
    llama_context_ptr context_;
    llama_batch_ext_ptr batch_;
    std::unique_ptr<MultiTokenHead> head_;
    Landing landing_;
    int length_ = 0;
    int batch_begin_ = 0;      // where the last batch began, if nothing was loaded since
    std::map<int, int> lags_;  // by the end of each tile: how far positions are behind cells there
    bool snapshots_;
    std::string empty_tail_;  // how a blob ends when the part that cannot rewind is empty
};

}  // namespace samovar
