// ggml's tables of weights, in the form in which vectors look them up.
#pragma once

#include <cstdint>

namespace samovar::kernels {

// An entry has a byte for the magnitude of each of four or eight weights.
template <typename Entry, int kEntries>
struct alignas(64) Grid {
    Entry entries[kEntries];
    // The same, small enough to look up by permuting. A word has a nibble for each of four weights:
    // its place among the first levels. The nibbles are in the order 0, 2, 1, 3. Where an entry has
    // eight weights, the upper two bits of the nibbles serve the last four, by the second levels.
    uint16_t words[kEntries];
    int8_t levels[2][16];
};

struct Codebooks {
    Grid<uint64_t, 256> iq2_xxs;
    Grid<uint64_t, 512> iq2_xs;
    Grid<uint64_t, 1024> iq2_s;
    Grid<uint32_t, 256> iq3_xxs;
    Grid<uint32_t, 512> iq3_s;
    int8_t iq4[16], fp4[16], rising_fp4[16];
};

extern const Codebooks kCodebooks;

}  // namespace samovar::kernels
