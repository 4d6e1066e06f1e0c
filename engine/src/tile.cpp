#include "tile.h"

#include <cstring>
#include <stdexcept>

namespace samovar {
namespace {

size_t row_bytes(const Tile::Shape& shape) { return sizeof(float) * shape.width; }

}  // namespace

std::string Tile::pack(const Shape& shape, std::span<const Place> places, const float* rows) {
    std::string packed(reinterpret_cast<const char*>(&shape), sizeof shape);
    packed.append(reinterpret_cast<const char*>(places.data()), places.size_bytes());
    packed.append(reinterpret_cast<const char*>(rows), shape.cells * row_bytes(shape));
    return packed;
}

Tile::Tile(Bytes packed) {
    if (packed.size() >= sizeof shape) std::memcpy(&shape, packed.data(), sizeof shape);
    if (shape.cells <= 0 || shape.width <= 0 ||
        packed.size() != sizeof shape + shape.cells * (sizeof(Place) + row_bytes(shape))) {
        throw std::invalid_argument("not a tile");
    }
    places_ = reinterpret_cast<const Place*>(packed.data() + sizeof shape);
    rows_ = reinterpret_cast<const float*>(places_ + shape.cells);
}

Tile::Position Tile::position(int cell, llama_pos start) const {
    Position at = places_[cell].first;
    for (size_t axis = 0; axis < at.size(); ++axis) at[axis] += start * places_[cell].moves[axis];
    return at;
}

}  // namespace samovar
