// Counts how work divides among threads. The kernels here compute nothing, and note what each task
// would cost. One thread takes all the tasks, which are then dealt out to the least busy.
#include <algorithm>
#include <functional>
#include <numeric>

#include "attention.h"
#include "bench.h"
#include "product.h"

using namespace samovar::kernels;

namespace {

std::vector<double> costs;

double idle_share(Operation& operation, int threads) {
    costs.clear();
    std::vector<char> scratch(operation.scratch_bytes());
    for (int phase = 0; phase < operation.phases(); ++phase)
        operation.run(phase, 0, scratch.data());
    std::ranges::sort(costs, std::greater());
    std::vector<double> loads(threads);
    for (const double cost : costs) *std::ranges::min_element(loads) += cost;
    return 1 - std::reduce(loads.begin(), loads.end()) / threads / std::ranges::max(loads);
}

template <ProductKernel ProductKernels::* kWhich>
void count_instead(ProductKernels& kernels) {
    static int panel_rows;
    panel_rows = (kernels.*kWhich).panel_rows;
    (kernels.*kWhich).pack = [](const float*, int, void*) {};
    (kernels.*kWhich).multiply = [](const ProductTask& task) {
        costs.push_back(double(task.end_panel - task.first_panel) * panel_rows * task.columns);
    };
}

}  // namespace

// Each seed is one matrix of a small model, with 1, 16 or 256 tokens, on 8 or 16 threads.
double check_product_division(unsigned seed, ggml_type type) {
    static ProductKernels kernels;
    kernels = *Bench::isa->products(type);
    count_instead<&ProductKernels::some>(kernels);
    count_instead<&ProductKernels::few>(kernels);
    count_instead<&ProductKernels::many>(kernels);
    const Isa counting{"", [](ggml_type) -> const ProductKernels* { return &kernels; }, nullptr};
    constexpr int64_t kShapes[][2] = {{2048, 512}, {2880, 2880}, {2048, 8192}, {8192, 2048}};
    constexpr int64_t kTokens[] = {1, 16, 256};
    const auto [length, rows] = kShapes[seed % 4];
    const int threads = seed / 12 % 2 ? 16 : 8;
    Bench bench(seed);
    ggml_context* context = bench.context();
    ggml_tensor* input = ggml_new_tensor_2d(context, GGML_TYPE_F32, length, kTokens[seed / 4 % 3]);
    ggml_tensor* node =
        ggml_mul_mat(context, ggml_new_tensor_2d(context, type, length, rows), input);
    return idle_share(*plan_product(counting, *node, *node, nullptr, threads, false), threads);
}

// 1, 16 or 64 tokens after 4,096, with one head of the cache or eight.
double check_attention_division(unsigned seed, ggml_type type) {
    static const float* first_queries;
    first_queries = nullptr;
    FloatKernels kernels = *Bench::isa->floats;
    kernels.scan_mask = [](const ggml_fp16_t*, int, uint64_t& visible, bool&) { visible = 1; };
    kernels.attend = [](const AttentionTile& tile) {
        if (!first_queries) first_queries = tile.queries;
        if (tile.queries == first_queries && tile.softmax->sum == 0) costs.push_back(0);
        tile.softmax->sum = 1;
        costs.back() += tile.rows;
    };
    constexpr int64_t kTokens[] = {1, 16, 64};
    const int threads = seed / 6 % 2 ? 16 : 8;
    Bench bench(seed);
    ggml_context* context = bench.context();
    ggml_tensor* q =
        bench.allocate(ggml_new_tensor_3d(context, GGML_TYPE_F32, 16, kTokens[seed % 3], 8));
    ggml_tensor* cache = ggml_new_tensor_3d(context, type, 16, 4096, seed / 3 % 2 ? 8 : 1);
    ggml_tensor* node =
        bench.allocate(ggml_flash_attn_ext(context, q, cache, cache, nullptr, 1, 0, 0));
    return idle_share(*plan_attention({"", nullptr, &kernels}, *node, threads), threads);
}
