// The order in which a product goes through a matrix, in strips of a few rows.
#pragma once

#include "lanes.h"

namespace samovar::kernels {
namespace {

// Asks for memory a little at a time, so that it arrives during the arithmetic. Without a dot
// product of bytes, instructions are the limit, so the kernels ask only once for each chunk.
class Lookahead {
  public:
    // Each kLanes lines lie `apart` from each other, and `advance` from those before.
    Lookahead(const char* begin, size_t apart, size_t advance, ptrdiff_t most_bytes)
        : next_(begin), apart_(apart), wrap_(advance - kLanes * apart), left_(most_bytes) {}

    // Where memory is the only limit, a single stream gains by a second request, further ahead.
    template <bool kTwice = false>
    SAMOVAR_INLINE void ask_for(ptrdiff_t bytes) {
        left_ -= bytes;
        if (left_ < 0) return;
        for (owed_ += bytes; owed_ > 0; owed_ -= 4 * 64) {
            if (kTwice && wrap_ == 0) {
                SAMOVAR_UNROLL
                for (int i = 0; i < 4; ++i) prefetch_far(beyond(next_, 4096 + 64 * i));
            }
            SAMOVAR_UNROLL
            for (int i = 0; i < 4; ++i, next_ = beyond(next_, apart_)) prefetch_near(next_);
            lane_ = (lane_ + 4) % kLanes;
            next_ = beyond(next_, lane_ == 0 ? wrap_ : 0);
        }
    }

  private:
    const char* next_;
    size_t apart_, wrap_, lane_ = 0;
    ptrdiff_t left_, owed_ = 0;
};

SAMOVAR_INLINE void put_one(const ProductTask& task, int column, int64_t row, float value) {
    task.outputs[column][row] = task.addends ? value + task.addends[column][row] : value;
}

struct StripPlace {
    int64_t first, step;  // in rows
    int64_t skip;  // the last strip steps back so that all its rows exist, and these are another's

    SAMOVAR_INLINE void prefetch(const ProductTask& task, int column) const {
        prefetch_near(beyond(task.outputs[column] + first, 0));
        if (task.addends) prefetch_near(beyond(task.addends[column] + first, 0));
    }

    SAMOVAR_INLINE void put(const ProductTask& task, int column, Floats values) const {
        if (step == 1 && skip == 0) {
            if (task.addends) values = values + load(task.addends[column] + first);
            return store(task.outputs[column] + first, values);
        }
        float lanes[kLanes];
        store(lanes, values);
        for (int64_t r = skip; r < kLanes; ++r) put_one(task, column, first + r * step, lanes[r]);
    }
};

template <int kRows>
SAMOVAR_INLINE StripPlace neighbours(int64_t strip, int64_t rows) {
    const int64_t first = lesser(strip * kRows, rows - kRows);
    return {first, 1, strip * kRows - first};
}

// A strip has neighbouring rows, so that memory is read as one stream. Or, if the task says so, it
// has rows that lie far apart, and each lane reads a stream of its own.
template <int kRows = kLanes>
class Walk {
  public:
    using Source = Rows;

    explicit Walk(const ProductTask& task)
        : weights_(task.weights),
          row_bytes_(task.row_bytes),
          chunk_bytes_(task.row_bytes * kChunk / task.length),
          rows_(task.rows),
          spread_(task.many_streams ? rows_ / kRows : 0) {
        // Streams that are a power of two apart would compete for the same lines of the cache.
        if (spread_ > 0 && spread_ * row_bytes_ % 1024 == 0) --spread_;
    }

    StripPlace place(int64_t strip) const {
        return strip < spread_ ? StripPlace{strip, spread_, 0} : neighbours<kRows>(strip, rows_);
    }

    Rows rows(StripPlace at) const {
        return {weights_ + at.first * row_bytes_, at.step * row_bytes_};
    }

    // The chunk after the one that begins at weight `at`.
    SAMOVAR_INLINE void prefetch_after(StripPlace place, int64_t at) const {
        const Rows chunk = rows(place) + at / kChunk * chunk_bytes_;
        for (size_t i = 0; i < chunk_bytes_ + 64; i += 64) {
            for (int r = 0; r < kLanes; ++r) prefetch_near(beyond(chunk[r], chunk_bytes_ + i));
        }
    }

    // For a task whose panels have `strips` strips.
    Lookahead lookahead(const ProductTask& task, int strips) const {
        const Rows first = rows(place(task.first_panel * strips));
        const ptrdiff_t panel = strips * kLanes * row_bytes_;
        const ptrdiff_t all = (task.end_panel - task.first_panel) * panel;
        const bool spread = task.first_panel * strips < spread_;
        // Any further ahead in many streams, and the CPU's own prefetching does worse.
        const ptrdiff_t lead = !spread ? panel + 2048 : strips > 1 ? panel : 384 * kLanes;
        const ptrdiff_t done = task.follows ? lead : 0;
        // In eight streams, Zen 3's own prefetching does best if it is left alone.
        const bool asks = kHasByteDot || !spread || strips > 1;
        const ptrdiff_t most = !asks ? 0 : task.followed ? PTRDIFF_MAX : all - done;
        Lookahead ahead = spread
                              ? Lookahead(beyond(first[0], done / kLanes), first.stride, 64, most)
                              : Lookahead(beyond(first[0], done), 64, 64 * kLanes, most);
        ahead.ask_for(lesser(lead - done, most));
        return ahead;
    }

  private:
    const char* weights_;
    size_t row_bytes_, chunk_bytes_;
    int64_t rows_, spread_;
};

}  // namespace
}  // namespace samovar::kernels
