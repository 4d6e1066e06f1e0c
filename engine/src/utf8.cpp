#include "utf8.h"

namespace samovar {
namespace {

constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

// Zero if no character starts with this byte.
size_t length_from(unsigned char lead) {
    if (lead < 0x80) return 1;
    if (lead < 0xC2) return 0;
    if (lead < 0xE0) return 2;
    if (lead < 0xF0) return 3;
    return lead < 0xF5 ? 4 : 0;
}

// llama.cpp's own decoder lets overlong forms and surrogates through, which Python rejects.
bool continues(std::string_view begun, unsigned char byte) {
    const unsigned char lead = begun.size() == 1 ? begun[0] : 0;
    const unsigned char low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    const unsigned char high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    return low <= byte && byte <= high;
}

}  // namespace

std::string Utf8Assembler::feed(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) {
        if (mid_character() && !continues(pending_, byte)) {
            text += kReplacement;
            pending_.clear();
        }
        pending_ += byte;
        const size_t length = length_from(pending_[0]);
        if (pending_.size() >= length) {
            text += length ? std::string_view(pending_) : kReplacement;
            pending_.clear();
        }
    }
    return text;
}

}  // namespace samovar
