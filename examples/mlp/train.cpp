// Trains two layers to compute a linear function, through the C++ header.
//
//   c++ -std=c++20 train.cpp $(pkg-config --cflags --libs assay)

#include <assay/assay.hpp>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

using assay::Tensor;

constexpr int kSamples = 32;
constexpr int kInputs = 4;
constexpr int kHidden = 16;
constexpr int kSteps = 100;
constexpr double kLearningRate = 0.05;
constexpr double kLargestGradientNorm = 0.2;
constexpr int kMeanReduction = 1;

struct Batch {
  Tensor inputs;
  Tensor targets;
};

Batch make_batch() {
  const Tensor inputs =
      (0.07 * assay::arange(0, kSamples * kInputs, 1)).sin().reshape({kSamples, kInputs});
  const Tensor slopes = assay::from_values({0.5F, -0.3F, 0.7F, -0.2F}, {kInputs, 1});
  return {inputs, inputs.matmul(slopes) + 0.1};
}

struct Linear {
  Linear(int inputs, int outputs)
      : weight((assay::randn({outputs, inputs}) / std::sqrt(inputs)).set_requires_grad(true)),
        bias(assay::zeros({outputs}).set_requires_grad(true)) {}

  Tensor operator()(const Tensor& x) const { return assay::linear(x, weight, bias); }

  Tensor weight;
  Tensor bias;
};

void descend(const std::vector<Tensor>& parameters) {
  assay::clip_grad_norm(parameters, kLargestGradientNorm);
  const assay::NoGrad no_grad;
  for (const Tensor& parameter : parameters) {
    parameter -= kLearningRate * parameter.grad();
    parameter.zero_grad();
  }
}

/// Returns the loss before each step.
std::vector<float> train() {
  assay::manual_seed(1);
  const Batch batch = make_batch();
  const Linear hidden(kInputs, kHidden);
  const Linear output(kHidden, 1);

  std::vector<float> losses;
  for (int step = 0; step < kSteps; ++step) {
    const Tensor prediction = output(hidden(batch.inputs).relu());
    const Tensor loss = assay::mse_loss(prediction, batch.targets, kMeanReduction);
    loss.backward();
    descend({hidden.weight, hidden.bias, output.weight, output.bias});
    losses.push_back(loss.item<float>());
  }
  return losses;
}

}  // namespace

int main() {
  try {
    const std::vector<float> losses = train();
    std::printf("loss %.5f -> %.5f in %d steps\n", losses.front(), losses.back(), kSteps);
    return losses.back() < losses.front() / 10 ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const assay::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
  }
}
