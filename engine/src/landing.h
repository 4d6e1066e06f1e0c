// Lets a segment's keys and values be read from its file straight into the cache.
#pragma once

#include <vector>

#include "sequence.h"

class llama_kv_cache;

namespace samovar {

// Bytes of a segment, from `offset`, that belong in `place`.
struct Piece {
    size_t offset;
    std::span<uint8_t> place;
};

// The caller fills the pieces, which lie in free cells, and checks the file. Only then does
// llama.cpp see the remainder: the segment with its pieces cut out.
class Landing {
  public:
    Landing() = default;
    // `cache` is empty, and has a cell for every token.
    explicit Landing(const llama_kv_cache& cache);

    // For cells [begin, begin + count), in the segment's order. None if the cache is on a device,
    // or those cells are not free.
    std::vector<Piece> pieces(int begin, int count) const;
    // True for the remainder of a segment of `count` cells, which ends in `tail` other bytes.
    bool is_remainder(Bytes segment, int count, size_t tail) const;
    // As append_segment(). False also if llama.cpp would put the cells elsewhere.
    bool append(llama_context* context, Bytes remainder, int begin, int count) const;

  private:
    const llama_kv_cache* cache_ = nullptr;
    std::vector<Piece> one_, two_;  // of the first cell, and of the first two
};

}  // namespace samovar
