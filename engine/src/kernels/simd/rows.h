// Norms and activations.
#pragma once

#include "lanes.h"

namespace samovar::kernels {
namespace {

void normalize(const Norm& given, const float* input, int64_t count, float* output) {
    const Norm how = given;
    Floats sums = zeros(), squares = zeros();
    for (int64_t i = 0; how.centred && i < count; i += kLanes) sums = sums + load(input + i);
    const Floats mean = splat(total(sums) / count);
    for (int64_t i = 0; i < count; i += kLanes) {
        const Floats values = load(input + i) - mean;
        squares = multiply_add(values, values, squares);
    }
    const Floats scale =
        splat(how.factor) / square_root(splat(total(squares) / count + how.epsilon));
    for (int64_t i = 0; i < count; i += kLanes) {
        Floats values = (load(input + i) - mean) * scale;
        if (how.weights) values = values * load(how.weights + i);
        store(output + i, how.biases ? values + load(how.biases + i) : values);
    }
}

void activate(const Activation& how, const float* input, const float* gate, int64_t count,
              float* output) {
    const auto each = [=](auto function) {
        for (int64_t i = 0; i < count; i += kLanes)
            store(output + i, function(load(input + i), gate ? load(gate + i) : splat(1)));
    };
    switch (how.kind) {
        case Activation::kSigmoid:
            return each([](Floats x, Floats) { return sigmoid(x); });
        case Activation::kTanh:
            return each([](Floats x, Floats) { return hyperbolic_tangent(x); });
        case Activation::kSilu:
            return each([alpha = how.alpha](Floats x, Floats g) {
                return x * sigmoid(x * splat(alpha)) * g;
            });
        case Activation::kGelu:  // the usual approximation by tanh, which is a sigmoid too
            return each([](Floats x, Floats g) {
                return x * sigmoid(x * multiply_add(x * x, splat(0.07135482f), splat(1.5957691f))) *
                       g;
            });
        case Activation::kClampedSilu:
            return each([alpha = how.alpha, limit = how.limit](Floats x, Floats g) {
                x = smaller(splat(limit), x);
                g = larger(splat(-limit), smaller(splat(limit), g));
                return x * sigmoid(x * splat(alpha)) * (g + splat(1));
            });
    }
}

}  // namespace
}  // namespace samovar::kernels
