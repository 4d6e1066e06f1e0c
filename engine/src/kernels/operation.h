#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "isa.h"

namespace samovar::kernels {

constexpr size_t kCacheLine = 64;
constexpr int64_t kTasksPerThread = 4;  // so that one which is late keeps the others little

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

inline bool has_vector_rows(const ggml_tensor& tensor) {
    return has_plain_rows(tensor, GGML_TYPE_F32) && tensor.ne[0] % kMostLanes == 0;
}

inline bool overlap(const ggml_tensor& a, const ggml_tensor& b) {
    const auto first = reinterpret_cast<uintptr_t>(a.data);
    const auto second = reinterpret_cast<uintptr_t>(b.data);
    return first < second + ggml_nbytes(&b) && second < first + ggml_nbytes(&a);
}

inline bool is_computed(const ggml_tensor& node) {
    return node.flags & GGML_TENSOR_FLAG_COMPUTE && !ggml_is_empty(&node);
}

inline bool is_dense(const ggml_tensor& tensor) {
    return tensor.type == GGML_TYPE_F32 && ggml_is_contiguous(&tensor);
}

// Of an ADD or a MUL.
inline const ggml_tensor& other_operand(const ggml_tensor& node, const ggml_tensor& one) {
    return *node.src[node.src[0] == &one];
}

// A node of a graph, as our kernels compute it. All threads run each phase, and wait for each
// other before the next.
class Operation {
  public:
    virtual ~Operation() = default;
    virtual int phases() const = 0;
    virtual size_t scratch_bytes() const = 0;
    // All threads get the same scratch, aligned to a cache line.
    virtual void run(int phase, int thread, char* scratch) = 0;
    // Makes it ready to run again.
    virtual void rewind() = 0;
};

// Deals out tasks. Each thread begins with a run of neighbours, which keeps its reads in order, and
// then helps the others from the far end of theirs, since cores differ in speed and the system may
// take one away.
class Tasks {
  public:
    struct Range {
        int64_t begin, end;
        bool follows;   // this thread's last range
        bool followed;  // by this thread's next, unless another takes it
    };

    explicit Tasks(int threads) : taken_(threads) {}

    void rewind() {
        for (Taken& each : taken_) each.ends.store(0, std::memory_order_relaxed);
    }

    // Calls work(range) on parts that shrink towards `least`, so that threads end together.
    template <typename Do>
    void run_ranges(int64_t count, int64_t least, int thread, Do work) {
        if (count <= least) return thread == 0 ? work(Range{0, count, false, false}) : void();
        const auto shares = static_cast<int64_t>(taken_.size());
        for (int64_t step = 0; step < shares; ++step) {
            const int64_t share = (thread + step) % shares;
            const int64_t begin = count * share / shares, end = count * (share + 1) / shares;
            std::atomic<uint64_t>& taken = taken_[share].ends;
            for (uint64_t seen = taken.load();; seen = taken.load()) {
                const int64_t front = begin + (seen & UINT32_MAX), back = end - (seen >> 32);
                if (front == back) break;
                const int64_t size = std::min(std::max(least, (back - front) / 3), back - front);
                if (!taken.compare_exchange_weak(seen, seen + (size << (step ? 32 : 0)))) continue;
                work(step ? Range{back - size, back, false, false}
                          : Range{front, front + size, front > begin, front + size < back});
            }
        }
    }

    template <typename Do>
    void run(int64_t count, int64_t least, int thread, Do task) {
        run_ranges(count, least, thread, [&](Range range) {
            for (int64_t i = range.begin; i < range.end; ++i) task(i);
        });
    }

  private:
    struct alignas(kCacheLine) Taken {
        std::atomic<uint64_t> ends = 0;  // how many from the front, and above that from the back
    };
    std::vector<Taken> taken_;
};

// An operation that calls task(i) for each i below `count`, at least `least` on one thread.
template <typename Do>
std::unique_ptr<Operation> make_loop(int threads, int64_t count, int64_t least, Do task) {
    struct Loop final : Operation {
        Loop(int threads, int64_t count, int64_t least, Do task)
            : tasks_(threads), count_(count), least_(least), task_(task) {}
        int phases() const override { return 1; }
        size_t scratch_bytes() const override { return 0; }
        void run(int, int thread, char*) override { tasks_.run(count_, least_, thread, task_); }
        void rewind() override { tasks_.rewind(); }

        Tasks tasks_;
        int64_t count_, least_;
        Do task_;
    };
    return std::make_unique<Loop>(threads, count, least, task);
}

// Two operations of one phase, neither of which touches what the other writes, with no wait
// between.
class Together final : public Operation {
  public:
    Together(std::unique_ptr<Operation> first, std::unique_ptr<Operation> second)
        : first_(std::move(first)),
          second_(std::move(second)),
          offset_(round_up(first_->scratch_bytes(), kCacheLine)) {}
    int phases() const override { return 1; }
    size_t scratch_bytes() const override { return offset_ + second_->scratch_bytes(); }
    void run(int, int thread, char* scratch) override {
        first_->run(0, thread, scratch);
        second_->run(0, thread, scratch + offset_);
    }
    void rewind() override { first_->rewind(), second_->rewind(); }

  private:
    std::unique_ptr<Operation> first_, second_;
    size_t offset_;
};

}  // namespace samovar::kernels
