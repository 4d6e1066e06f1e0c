#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "sequence.h"

namespace samovar {

// What the encoder makes of a picture, or of one slice of it: a row of values for each cell. It
// holds all that evaluating needs, so it can be stored and used without the projector.
class Tile {
  public:
    // In the order t, y, x, z of M-RoPE. Other models use the first alone.
    using Position = std::array<llama_pos, 4>;
    struct Place {
        Position first;  // if the tile began the sequence
        Position moves;  // 1 where that follows the tile's start, or else 0
    };
    struct Shape {
        int32_t cells;
        int32_t positions;  // under M-RoPE, fewer than its cells
        int32_t width;
        int32_t both_ways;  // its cells attend to later ones too
    };

    static std::string pack(const Shape& shape, std::span<const Place> places, const float* rows);
    // A view of `packed`, which must be aligned for floats. Throws std::invalid_argument.
    explicit Tile(Bytes packed);

    Position position(int cell, llama_pos start) const;
    const float* row(int cell) const { return rows_ + static_cast<size_t>(cell) * shape.width; }

    Shape shape{};

  private:
    const Place* places_;
    const float* rows_;
};

}  // namespace samovar
