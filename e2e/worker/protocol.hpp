#pragma once

/// What the driver and the worker agree on about a training run.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "e2e/models/recipe.hpp"
#include "harness/support/error.hpp"
#include "harness/tensor/dtype.hpp"

namespace assay::e2e {

/// One way of training a model. Its name is that of the check.
struct Variant {
  enum class Execution : std::uint8_t { eager, graph, data_parallel };

  std::string_view name;
  /// A half type means autocast, and f16 also loss scaling.
  harness::DType dtype = harness::DType::f32;
  bool clips = false;
  /// Only eager variants have trajectories of their own. The others follow the plain one.
  Execution execution = Execution::eager;

  [[nodiscard]] bool scales_loss() const { return dtype == harness::DType::f16; }
};

inline constexpr Variant kPlain{"plain"};
inline constexpr Variant kAutocast{"autocast", harness::DType::bf16};
inline constexpr Variant kLossScaling{"loss_scaling", harness::DType::f16};
inline constexpr Variant kClipping{.name = "clipping", .clips = true};
inline constexpr Variant kGraph{.name = "graph", .execution = Variant::Execution::graph};
inline constexpr Variant kDataParallel{.name = "data_parallel",
                                       .execution = Variant::Execution::data_parallel};
inline constexpr std::array kVariants = {kPlain,    kAutocast, kLossScaling,
                                         kClipping, kGraph,    kDataParallel};

/// With loss scaling, this step's gradients are made to overflow. Steps count from 1.
inline constexpr int kOverflowStep = 3;

inline nn::TrainerSettings trainer_settings(const nn::Recipe& recipe, const Variant& variant) {
  nn::TrainerSettings settings{recipe.optimizer};
  if (is_half(variant.dtype)) {
    settings.autocast = variant.dtype == harness::DType::f16 ? nn::Half::f16 : nn::Half::bf16;
  }
  if (variant.scales_loss()) {
    // A short interval, so that the scale also grows within the run.
    settings.scaling = {.scale = 1024, .interval = 4};
  }
  if (variant.clips) {
    settings.max_norm = recipe.max_norm;
  }
  return settings;
}

/// The item of a table that has the name.
template <class Table>
const auto& named(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Table::value_type::name);
  if (found == table.end()) {
    throw harness::Error("the training suite has nothing named '{}'", name);
  }
  return *found;
}

/// The names of a run's outputs, which follow "step N: ". The reference uses them too.
namespace output {

inline constexpr std::string_view kLoss = "loss";
inline constexpr std::string_view kGradientNorm = "gradient norm";
inline constexpr std::string_view kLossScale = "loss scale";
inline constexpr std::string_view kLiveHandles = "live handles";
inline constexpr std::string_view kDeviceBytes = "bytes of device memory";
/// A weight's name follows these.
inline constexpr std::string_view kGradientOf = "gradient of ";
inline constexpr std::string_view kChangeOf = "change of ";
inline constexpr std::string_view kDescentOf = "descent of ";
inline constexpr std::string_view kDistanceOf = "distance moved by ";

}  // namespace output

inline std::string at_step(int step, std::string_view what, std::string_view weight = "") {
  return fmt::format("step {}: {}{}", step, what, weight);
}

/// The phase of the one transfer that a step may make.
inline constexpr std::string_view kLossRead = "the read of the loss";

}  // namespace assay::e2e
