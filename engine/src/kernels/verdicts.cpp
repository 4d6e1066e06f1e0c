#include "verdicts.h"

#include <fstream>
#include <iomanip>
#include <sstream>

#include "cpu.h"

namespace samovar::kernels {
namespace {

constexpr int kRevision = 3;  // raise it when the kernels' speed changes
constexpr const char* kAttention = "attention";
constexpr int64_t kFewestWeightsWorthTiming = 1 << 18;

}  // namespace

Verdicts::Verdicts(const Isa& isa, std::filesystem::path file) : file_(std::move(file)) {
    if (file_.empty() || was_measured(isa)) return;
    isa_ = &isa;
    std::ostringstream setting;
    setting << ggml_backend_dev_description(cpu_device()) << ", " << isa.name << ", revision "
            << kRevision << ", llama.cpp " << SAMOVAR_LLAMA_PIN;
    setting_ = setting.str();
    std::ifstream lines(file_);
    for (std::string line; std::getline(lines, line);) {
        std::istringstream fields(line);
        std::string its_setting, work;
        Verdict verdict;
        if (fields >> std::quoted(its_setting) >> work >> verdict.one >> verdict.many &&
            its_setting == setting_) {
            known_[work] = verdict;
        }
    }
}

void Verdicts::settle_for(const ggml_tensor& node) {
    const ggml_tensor& weights = *node.src[0];
    if (!isa_ || ggml_nelements(&weights) < kFewestWeightsWorthTiming) return;
    if (!known_.contains(kAttention)) remember(kAttention, time_attention(*isa_));
    const char* type = ggml_type_name(weights.type);
    if (!known_.contains(type)) remember(type, time_products(*isa_, weights.type));
}

Verdict Verdicts::on(const ggml_tensor& node) const {
    const bool attends = node.op == GGML_OP_FLASH_ATTN_EXT;
    const auto found = known_.find(attends ? kAttention : ggml_type_name(node.src[0]->type));
    return found == known_.end() ? Verdict{} : found->second;
}

bool Verdicts::allow(const ggml_tensor& node) const {
    const int64_t tokens = node.op == GGML_OP_MUL_MAT ? node.ne[1] : node.ne[2];
    const Verdict verdict = on(node);
    // ggml's quick ways are for one token and for many, and in attention for an F16 cache alone.
    if (node.op == GGML_OP_FLASH_ATTN_EXT && node.src[1]->type != GGML_TYPE_F16) return true;
    return tokens == 1 ? verdict.one : verdict.many || (verdict.one && tokens < kManyTokens);
}

void Verdicts::remember(const std::string& work, Verdict verdict) {
    known_[work] = verdict;
    // If this fails, the next load times it again.
    std::ofstream(file_, std::ios::app) << std::quoted(setting_) << ' ' << work << ' '
                                        << verdict.one << ' ' << verdict.many << '\n';
}

}  // namespace samovar::kernels
