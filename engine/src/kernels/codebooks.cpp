#include "codebooks.h"

#include <algorithm>

#define GGML_COMMON_IMPL_CPP
#include "ggml-common.h"

namespace samovar::kernels {
namespace {

template <typename Entry, int kEntries>
void fill(Grid<Entry, kEntries>& grid, const Entry (&entries)[kEntries], auto level_at) {
    constexpr int kShifts[] = {0, 8, 4, 12, 2, 10, 6, 14};
    for (int i = 0; i < 16; ++i) {
        grid.levels[0][i] = level_at(i);
        grid.levels[1][i] = level_at(i / 4);
    }
    for (int entry = 0; entry < kEntries; ++entry) {
        grid.entries[entry] = entries[entry];
        for (size_t i = 0; i < sizeof(Entry); ++i) {
            const auto level = static_cast<int8_t>(entries[entry] >> 8 * i);
            const auto place = std::ranges::find(grid.levels[0], level) - grid.levels[0];
            grid.words[entry] |= place << kShifts[i];
        }
    }
}

Codebooks make_codebooks() {
    static constexpr int8_t kIq2[] = {8, 25, 43, 0};
    const auto of_iq2 = [](int i) { return kIq2[i % 4]; };
    Codebooks books{};
    fill(books.iq2_xxs, iq2xxs_grid, of_iq2);
    fill(books.iq2_xs, iq2xs_grid, of_iq2);
    fill(books.iq2_s, iq2s_grid, of_iq2);
    fill(books.iq3_xxs, iq3xxs_grid, [](int i) { return i == 7 ? 62 : 4 + 8 * i; });
    fill(books.iq3_s, iq3s_grid, [](int i) { return 1 + 2 * i; });
    std::ranges::copy(kvalues_iq4nl, books.iq4);
    std::ranges::copy(kvalues_fp4, books.fp4);
    std::ranges::partial_sort_copy(kvalues_fp4, books.rising_fp4);
    return books;
}

}  // namespace

const Codebooks kCodebooks = make_codebooks();

}  // namespace samovar::kernels
