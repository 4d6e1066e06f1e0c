#pragma once

#include <algorithm>
#include <cstdint>

namespace samovar::kernels {

// Some machines read memory half again as fast in many streams as in one, and others a third
// slower. The results are the same, so now and then a token tries the other way.
class StreamChoice {
  public:
    explicit StreamChoice(bool many) : many_(many) {}

    bool many() const { return many_ != is_trying(); }

    // After each graph of a few tokens. Only graphs with the same `work` are compared.
    void note(int64_t work, double seconds) {
        if (is_trying() && work == last_work_) {
            lead_ += seconds < 0.97 * last_seconds_ ? 1 : lead_ > 0 ? -1 : 0;
            period_ = seconds > 1.05 * last_seconds_ ? std::min(2 * period_, kLongestPeriod)
                                                     : kShortestPeriod;
            if (lead_ == kLeadToSwitch) many_ = !many_, lead_ = 0;
        }
        last_work_ = work;
        last_seconds_ = seconds;
        ++graphs_;
    }

  private:
    static constexpr int kLeadToSwitch = 3;
    // A way that is plainly slower is tried less and less often.
    static constexpr int kShortestPeriod = 32, kLongestPeriod = 512;

    // The first graphs also fault pages in. Tries follow each other while the other way leads.
    bool is_trying() const { return graphs_ % (lead_ > 0 ? 2 : period_) == (lead_ > 0 ? 1 : 3); }

    bool many_;
    int lead_ = 0, period_ = kShortestPeriod;
    int64_t graphs_ = 0, last_work_ = 0;
    double last_seconds_ = 0;
};

}  // namespace samovar::kernels
