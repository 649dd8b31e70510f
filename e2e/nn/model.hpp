#pragma once

#include <assay/assay.hpp>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "e2e/nn/values.hpp"

namespace assay::nn {

/// A model's weights, or a batch, in the order in which they were added.
class NamedTensors {
 public:
  void add(std::string name, Tensor tensor);
  void upload(const Values& values, Device device);

  /// Throws if there is none of that name.
  const Tensor& operator[](std::string_view name) const;
  /// An undefined tensor if there is none of that name.
  [[nodiscard]] Tensor find(std::string_view name) const;

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  std::vector<std::string> names_;
  std::vector<Tensor> tensors_;
};

/// Layers over weights that it shares with a NamedTensors.
struct Model {
  /// A 0-d f32 tensor: the mean over the batch's first dim.
  std::function<Tensor(const NamedTensors& batch)> loss;
};

}  // namespace assay::nn
