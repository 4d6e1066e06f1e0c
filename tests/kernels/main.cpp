// main BACKENDS CHECK TYPE CASES prints the worst error, its seed, and how many nodes were ours.
#include <cstdio>
#include <string>

#include "bench.h"

int main(int, char** arguments) {
    ggml_backend_load_all_from_path(arguments[1]);
    const std::string name = arguments[2], type_name = arguments[3];
    const auto check = name == "product"   ? check_product
                       : name == "experts" ? check_experts
                                           : check_attention;
    int type = 0;
    while (type_name != ggml_type_name(static_cast<ggml_type>(type))) ++type;
    double worst = 0;
    int worst_seed = 0;
    for (int seed = 0; seed < std::stoi(arguments[4]); ++seed) {
        const double error = check(seed, static_cast<ggml_type>(type));
        if (error > worst) worst = error, worst_seed = seed;
    }
    const auto& usage = samovar::kernels::usage;
    std::printf("%g %d %d\n", worst, worst_seed,
                static_cast<int>(usage.products + usage.attentions));
}
