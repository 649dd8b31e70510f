#include "e2e/nn/values.hpp"

#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <utility>

namespace assay::nn {
namespace {

/// The standard fixes this engine and its seeding, though none of its distributions.
std::mt19937_64 engine_for(const std::string& name, std::uint64_t seed) {
  std::vector<std::uint64_t> words = {seed, seed >> 32};
  for (const unsigned char letter : name) {
    words.push_back(letter);
  }
  std::seed_seq sequence(words.begin(), words.end());
  return std::mt19937_64(sequence);
}

std::size_t size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

double radius_for(std::int64_t inputs) { return 1 / std::sqrt(static_cast<double>(inputs)); }

}  // namespace

Values draw(const Uniform& tensor, std::uint64_t seed) {
  std::mt19937_64 engine = engine_for(tensor.name, seed);
  std::vector<float> reals(size_of(tensor.shape));
  for (float& real : reals) {
    const double within_one = (static_cast<double>(engine() >> 11) * 0x1p-52) - 1;
    real = static_cast<float>(std::fma(tensor.radius, within_one, tensor.centre));
  }
  return {tensor.name, tensor.shape, std::move(reals)};
}

Values draw_labels(std::string name, Shape shape, std::int64_t classes, std::uint64_t seed) {
  std::mt19937_64 engine = engine_for(name, seed);
  std::vector<std::int64_t> labels(size_of(shape));
  for (std::int64_t& label : labels) {
    label = static_cast<std::int64_t>(engine() >> 1) % classes;
  }
  return {.name = std::move(name), .shape = std::move(shape), .integers = std::move(labels)};
}

WeightPlan& WeightPlan::linear(const std::string& name, std::int64_t inputs, std::int64_t outputs,
                               bool bias) {
  weights.push_back({name + ".weight", {outputs, inputs}, radius_for(inputs)});
  if (bias) {
    weights.push_back({name + ".bias", {outputs}, radius_for(inputs)});
  }
  return *this;
}

WeightPlan& WeightPlan::convolution(const std::string& name, std::int64_t inputs,
                                    std::int64_t outputs, std::int64_t size) {
  const double radius = radius_for(inputs * size * size);
  weights.push_back({name + ".weight", {outputs, inputs, size, size}, radius});
  weights.push_back({name + ".bias", {outputs}, radius});
  return *this;
}

WeightPlan& WeightPlan::rms_norm(const std::string& name, std::int64_t width) {
  // Exactly 1, or a bias of 0, would hide a layer that ignores it.
  weights.push_back({.name = name + ".weight", .shape = {width}, .radius = 0.1, .centre = 1});
  return *this;
}

WeightPlan& WeightPlan::layer_norm(const std::string& name, std::int64_t width) {
  rms_norm(name, width);
  weights.push_back({.name = name + ".bias", .shape = {width}, .radius = 0.1});
  return *this;
}

WeightPlan& WeightPlan::embedding(const std::string& name, std::int64_t rows, std::int64_t width) {
  weights.push_back({name + ".weight", {rows, width}, radius_for(width)});
  return *this;
}

WeightPlan& WeightPlan::lstm(const std::string& name, std::int64_t inputs, std::int64_t hidden) {
  const std::int64_t gates = 4 * hidden;
  const double radius = radius_for(hidden);
  weights.push_back({name + ".weight_ih", {gates, inputs}, radius});
  weights.push_back({name + ".weight_hh", {gates, hidden}, radius});
  weights.push_back({name + ".bias_ih", {gates}, radius});
  weights.push_back({name + ".bias_hh", {gates}, radius});
  return *this;
}

}  // namespace assay::nn
