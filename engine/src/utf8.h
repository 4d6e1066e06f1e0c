#pragma once

#include <string>
#include <string_view>

namespace samovar {

// Joins token pieces, which may split a character, into valid UTF-8.
class Utf8Assembler {
  public:
    // The characters that `bytes` completes. Bytes that can never be one become U+FFFD.
    std::string feed(std::string_view bytes);

    bool mid_character() const { return !pending_.empty(); }

  private:
    std::string pending_;
};

}  // namespace samovar
