// The sequences of a llama.cpp context, and their state as bytes.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <typeinfo>

#include "llama.h"

namespace samovar {

using Bytes = std::span<const uint8_t>;

constexpr llama_seq_id kLive = 0;
constexpr llama_seq_id kScratch = 1;  // segments pass through it, and it is empty otherwise
constexpr size_t kBlobHeader = 8;     // what llama.cpp puts before the memory's own bytes
constexpr llama_state_seq_flags kWhole = LLAMA_STATE_SEQ_FLAGS_NONE;
constexpr llama_state_seq_flags kPartial = LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY;

inline Bytes as_bytes(std::string_view blob) {
    return {reinterpret_cast<const uint8_t*>(blob.data()), blob.size()};
}

template <typename T, typename Memory>
const T* exactly(const Memory* memory) {
    return typeid(*memory) == typeid(T) ? static_cast<const T*>(memory) : nullptr;
}

// Empty if it fails.
std::string read_sequence(llama_context* context, llama_seq_id sequence,
                          llama_state_seq_flags flags);
// False unless llama.cpp took every byte.
bool write_sequence(llama_context* context, Bytes state, llama_seq_id sequence,
                    llama_state_seq_flags flags);
// Moves the scratch sequence's cells to the live one.
void adopt_scratch(llama_context* context);
// Adds a segment's cells to the live sequence.
bool append_segment(llama_context* context, Bytes segment);

struct Guess {
    llama_token token;
    float probability;
};

// From the logits of the last batch's end.
Guess likeliest(llama_context* context);

}  // namespace samovar
