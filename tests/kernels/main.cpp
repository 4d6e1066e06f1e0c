// `main BACKENDS` lists the instruction sets that this CPU has. With ISA CASES CHECK TYPE... after
// that, it prints for each type the worst error, its seed, and how many nodes were ours.
#include <cstdio>
#include <map>
#include <string>

#include "bench.h"
#include "cpu.h"

int main(int count, char** arguments) {
    using namespace samovar::kernels;
    ggml_backend_load_all_from_path(arguments[1]);
    for (const Isa* each : usable_isas()) {
        if (count == 2) std::puts(each->name);
        if (count > 2 && each->name == std::string(arguments[2])) Bench::isa = each;
    }
    const std::map<std::string, Check*> checks = {
        {"product", check_product},
        {"one-column", check_one_column},
        {"tall-product", check_tall_product},
        {"product-pair", check_product_pair},
        {"rearranged-product", check_rearranged_product},
        {"rearranged-experts", check_rearranged_experts},
        {"lookup", check_lookup},
        {"screening", check_screening},
        {"screening-alarm", check_screening_alarm},
        {"experts", check_experts},
        {"attention", check_attention},
        {"norm", check_norm},
        {"activation", check_activation},
        {"convolution", check_convolution},
        {"delta-net", check_delta_net},
        {"state-copy", check_state_copy},
        {"product-division", check_product_division},
        {"attention-division", check_attention_division},
    };
    for (int i = 5; i < count; ++i) {
        int type = 0;
        while (std::string(arguments[i]) != ggml_type_name(static_cast<ggml_type>(type))) ++type;
        double worst = 0;
        int worst_seed = 0;
        usage.products = usage.attentions = usage.others = 0;
        for (int seed = 0; seed < std::stoi(arguments[3]); ++seed) {
            const double error = checks.at(arguments[4])(seed, static_cast<ggml_type>(type));
            if (error > worst) worst = error, worst_seed = seed;
        }
        std::printf("%s %g %d %d\n", arguments[i], worst, worst_seed,
                    static_cast<int>(usage.products + usage.attentions + usage.others));
    }
}
