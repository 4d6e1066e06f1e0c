// `limits FILE THREADS` prints the bytes a second at which the mapped file can be read, and the
// 8-bit multiplications a second of the CPU's best instruction. Compile it for this very CPU.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#if defined(__AVX512VNNI__)
#define BYTES 64
#define MULTIPLY(sum, x) asm volatile("vpdpbusd %1, %1, %0" : "+v"(sum) : "v"(x))
#elif defined(__AVXVNNI__)
#define BYTES 32
#define MULTIPLY(sum, x) asm volatile("%{vex%} vpdpbusd %1, %1, %0" : "+x"(sum) : "x"(x))
#elif defined(__AVX2__)
#define BYTES 32
#define MULTIPLY(sum, x) asm volatile("vpmaddubsw %1, %1, %0" : "=x"(sum) : "x"(x))
#else
#define BYTES 16
#define MULTIPLY(sum, x) asm volatile("sdot %0.4s, %1.16b, %1.16b" : "+w"(sum) : "w"(x))
#endif

namespace {

using Vector = long __attribute__((vector_size(BYTES)));
volatile long kept;

// The median of five runs on all threads.
double seconds(int threads, auto work) {
    double times[5];
    for (double& time : times) {
        const auto began = std::chrono::steady_clock::now();
        std::vector<std::thread> others;
        for (int i = 1; i < threads; ++i) others.emplace_back(work, i);
        work(0);
        for (std::thread& other : others) other.join();
        time = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
    }
    std::ranges::sort(times);
    return times[2];
}

void read_in_streams(const char* data, size_t bytes, size_t streams) {
    const size_t length = ((bytes / streams / 64 - 1) | 1) * 64, ahead = streams > 1 ? 512 : 8192;
    Vector sum = {};
    for (size_t at = 0; at < length; at += 64) {
        for (const char* line = data + at; line < data + streams * length; line += length) {
            __builtin_prefetch(line + ahead);
            sum ^= *reinterpret_cast<const Vector*>(line);
        }
    }
    kept = sum[0] ^ sum[1];
}

[[gnu::always_inline]] inline void multiply_once(Vector& sum, Vector some) { MULTIPLY(sum, some); }

// Each sum is a variable of its own. An array would be stored at every step, at half the speed.
template <int... kSum>
void multiply(int rounds, Vector some, std::integer_sequence<int, kSum...>) {
    [&](auto... sums) {
        for (int round = 0; round < rounds; ++round) (multiply_once(sums, some), ...);
    }(some + kSum...);
}

}  // namespace

int main(int, char** arguments) {
    const int file = open(arguments[1], O_RDONLY), threads = std::stoi(arguments[2]);
    const size_t share = std::min<size_t>(lseek(file, 0, SEEK_END), 1 << 30) / threads / 64 * 64;
    const auto* data =
        static_cast<const char*>(mmap(nullptr, share * threads, PROT_READ, MAP_SHARED, file, 0));
    double reading = 1e9;
    for (const size_t streams : {1, 8}) {
        reading = std::min(reading, seconds(threads, [&](int thread) {
                               read_in_streams(data + thread * share, share, streams);
                           }));
    }
    constexpr int kRounds = 10'000'000, kSums = 12;
    const double multiplying = seconds(threads, [&](int) {
        Vector some;
        std::memcpy(&some, data + share / 2, sizeof some);
        multiply(kRounds, some, std::make_integer_sequence<int, kSums>());
    });
    std::printf("%g %g\n", share * threads / reading,
                1.0 * threads * kRounds * kSums * BYTES / multiplying);
}
