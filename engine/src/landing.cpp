#include "landing.h"

#include <cstring>
#include <stdexcept>

#include "llama-io.h"
#include "llama-kv-cache.h"

namespace samovar {
namespace {

std::span<uint8_t> place_of(const ggml_tensor* tensor, size_t offset, size_t size) {
    return {static_cast<uint8_t*>(tensor->data) + offset, size};
}

struct Surveyor : llama_io_write_i {
    void write(const void*, size_t size) override { done += size; }
    void write_tensor(ggml_tensor* tensor, size_t offset, size_t size) override {
        in_host = in_host && tensor->data && ggml_backend_buffer_is_host(tensor->buffer);
        if (in_host) pieces.push_back({done, place_of(tensor, offset, size)});
        done += size;
    }
    size_t n_bytes() override { return done; }

    size_t done = kBlobHeader;
    bool in_host = true;
    std::vector<Piece> pieces;
};

// Asks llama.cpp how it would save the first cells, so that its format is not written out here.
std::vector<Piece> survey(const llama_kv_cache& cache, int count) {
    auto& cells = const_cast<llama_kv_cells&>(cache.get_cells(kScratch));
    for (int cell = 0; cell < count; ++cell) {
        cells.pos_set(cell, cell);
        cells.seq_add(cell, kScratch);
    }
    Surveyor surveyor;
    cache.state_write(surveyor, kScratch, kWhole);
    cells.reset();
    return surveyor.in_host ? surveyor.pieces : std::vector<Piece>{};
}

struct RemainderReader : llama_io_read_i {
    RemainderReader(Bytes bytes, std::span<const Piece> landed) : left(bytes), pieces(landed) {}
    void read(void* to, size_t size) override {
        if (size > left.size()) throw std::runtime_error("the segment ends too soon");
        std::memcpy(to, left.data(), size);
        left = left.subspan(size);
        done += size;
    }
    void read_tensor(ggml_tensor* tensor, size_t offset, size_t size) override {
        if (pieces.empty() || pieces[0].offset != done || pieces[0].place.size() != size ||
            pieces[0].place.data() != place_of(tensor, offset, size).data()) {
            throw std::runtime_error("the segment landed elsewhere");
        }
        pieces = pieces.subspan(1);
        done += size;
    }
    size_t n_bytes() override { return done; }

    Bytes left;
    std::span<const Piece> pieces;
    size_t done = kBlobHeader;
};

}  // namespace

Landing::Landing(const llama_kv_cache& cache)
    : cache_(&cache), one_(survey(cache, 1)), two_(survey(cache, 2)) {}

std::vector<Piece> Landing::pieces(int begin, int count) const {
    if (one_.empty() || count < 1) return {};
    const llama_kv_cells& cells = cache_->get_cells(kLive);
    const int64_t used = cells.get_used();
    if (used != cells.used_max_p1() || begin < used || int64_t{begin} + count > cells.size()) {
        return {};
    }
    std::vector<Piece> pieces;
    for (size_t i = 0; i < one_.size(); ++i) {
        const auto& [offset, row] = one_[i];
        pieces.push_back({offset + (count - 1) * (two_[i].offset - offset),
                          {row.data() + begin * row.size(), count * row.size()}});
    }
    return pieces;
}

bool Landing::is_remainder(Bytes segment, int count, size_t tail) const {
    if (one_.empty()) return false;
    // Each cell has a record before the first piece.
    size_t size = one_.back().offset + (count - 1) * (two_[0].offset - one_[0].offset) + tail;
    for (const Piece& piece : std::span(one_).first(one_.size() - 1)) size -= piece.place.size();
    return segment.size() == size;
}

bool Landing::append(llama_context* context, Bytes remainder, int begin, int count) const {
    const std::vector<Piece> landed = pieces(begin, count);
    RemainderReader reader(remainder.subspan(kBlobHeader), landed);
    try {
        llama_get_memory(context)->state_read(reader, kScratch, kWhole);
    } catch (const std::runtime_error&) {
        return false;
    }
    adopt_scratch(context);
    return reader.left.empty() && reader.pieces.empty();
}

}  // namespace samovar
