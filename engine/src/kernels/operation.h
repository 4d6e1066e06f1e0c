#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ggml.h"

namespace samovar::kernels {

constexpr size_t kCacheLine = 64;

constexpr int64_t divide_up(int64_t count, int64_t by) { return (count + by - 1) / by; }
constexpr int64_t round_up(int64_t count, int64_t to) { return divide_up(count, to) * to; }

template <typename T = char>
T* element(const ggml_tensor& tensor, int64_t i1, int64_t i2, int64_t i3 = 0) {
    return reinterpret_cast<T*>(static_cast<char*>(tensor.data) + i1 * tensor.nb[1] +
                                i2 * tensor.nb[2] + i3 * tensor.nb[3]);
}

inline bool has_plain_rows(const ggml_tensor& tensor, ggml_type type) {
    return tensor.type == type && tensor.nb[0] == ggml_type_size(type);
}

// A node of a graph, as our kernels compute it. It runs once. All threads run each phase, and wait
// for each other before the next.
class Operation {
  public:
    virtual ~Operation() = default;
    virtual int phases() const = 0;
    virtual size_t scratch_bytes() const = 0;
    // All threads get the same scratch, aligned to a cache line.
    virtual void run(int phase, int thread, char* scratch) = 0;
};

// Deals out tasks. Each thread begins with a run of neighbours, which keeps its reads in order, and
// then helps the others, since cores differ in speed and the system may take one away.
class Tasks {
  public:
    explicit Tasks(int threads) : taken_(threads) {}

    // Calls range(begin, end) on parts that shrink towards `least`, so that threads end together.
    template <typename Do>
    void run_ranges(int64_t count, int64_t least, int thread, Do range) {
        const auto shares = static_cast<int64_t>(taken_.size());
        for (int64_t step = 0; step < shares; ++step) {
            const int64_t share = (thread + step) % shares;
            const int64_t begin = count * share / shares, end = count * (share + 1) / shares;
            std::atomic<int64_t>& taken = taken_[share].count;
            while (const int64_t left = std::max<int64_t>(0, end - begin - taken.load())) {
                const int64_t size = std::max(least, left / 4);
                const int64_t next = begin + taken.fetch_add(size);
                if (next < end) range(next, std::min(next + size, end));
            }
        }
    }

    template <typename Do>
    void run(int64_t count, int thread, Do task) {
        run_ranges(count, 1, thread, [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i) task(i);
        });
    }

  private:
    struct Counter {
        std::atomic<int64_t> count = 0;
        char apart[kCacheLine];
    };
    std::vector<Counter> taken_;
};

}  // namespace samovar::kernels
