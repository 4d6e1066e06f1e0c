#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "library.h"
#include "model.h"
#include "mtmd.h"
#include "sequence.h"

namespace samovar {

// A picture as its model takes it: scaled, perhaps sliced into tiles, with tokens between them.
class SlicedPicture {
  public:
    // Tokens, or a tile's cells and positions.
    using Piece = std::variant<Tokens, std::pair<int, int>>;
    std::vector<Piece> pieces() const;

  private:
    friend class Projector;
    mtmd::input_chunks_ptr chunks_{mtmd_input_chunks_init()};
};

// The encoder of a model that sees. For one thread at a time. Methods throw EngineError.
class Projector {
  public:
    using Progress = std::function<bool(float)>;  // gets 0 to 1, and returns false to give up

    // A model that takes any size is given at most `most_cells` for a picture.
    Projector(std::shared_ptr<const Model> model, const std::string& file, int threads,
              int most_cells, Progress progress);

    // Three bytes for each pixel. With none, the result has its pieces but cannot be encoded.
    SlicedPicture slice(int width, int height, Bytes rgb) const;
    // The piece as a packed Tile, or nothing if `progress` gave up.
    std::string encode(const SlicedPicture& picture, size_t piece, Progress progress);

  private:
    static bool observe(ggml_tensor* node, bool ask, void* projector);

    std::shared_ptr<const Model> model_;
    mtmd::context_ptr context_;
    int layers_ = 1;
    int layers_done_ = 0;
    bool given_up_ = false;
    Progress progress_;
};

}  // namespace samovar
