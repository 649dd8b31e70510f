#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>

#include "property/draw/draw.hpp"

namespace assay::property {

/// What applies to an op beyond the universal regimes: ordinary, layout, threshold and special.
enum Traits : std::uint16_t {
  kUniversal = 0,
  kExtreme = 1 << 0,
  kOffset = 1 << 1,
  /// Doubles that the dtype cannot hold, if the op takes any, and large integers.
  kScalar = 1 << 2,
  kLong = 1 << 3,
  /// Only the gradient sums: that of a bias, or of a broadcast argument.
  kLongBackward = 1 << 4,
  /// With kLong: cheap enough for 2^24 terms in the nightly run.
  kHuge = 1 << 5,
  /// Outputs after the first take upstream gradients too.
  kSeveralOutputs = 1 << 6,
  /// It sums the exponentials of its first tensor.
  kExponential = 1 << 7,
  /// A sample cannot stand for its large answers, so each run draws its large cases afresh.
  kJudgedWhole = 1 << 8,
  /// It takes a tensor of indices.
  kIndexed = 1 << 9,
};

constexpr Traits operator|(Traits left, Traits right) {
  return static_cast<Traits>(static_cast<unsigned>(left) | static_cast<unsigned>(right));
}

/// Draws the arguments of one valid call.
using Generator = std::function<Arguments(Draw&)>;

class Registry {
 public:
  struct Entry {
    Traits traits;
    Generator generator;

    [[nodiscard]] bool has(Traits trait) const { return (traits & trait) != 0; }
  };

  /// Throws if the op is unknown or has a generator already.
  void add(std::string_view op, Traits traits, Generator generator);
  /// Null if the op has no generator.
  [[nodiscard]] const Entry* find(std::string_view op) const;

 private:
  std::map<std::string_view, Entry> entries_;
};

/// The generators of all families.
const Registry& registry();

// Each is defined in generators/<family>.cpp.
void add_activation_family(Registry& ops);
void add_autograd_family(Registry& ops);
void add_binary_family(Registry& ops);
void add_compare_family(Registry& ops);
void add_conv_family(Registry& ops);
void add_create_family(Registry& ops);
void add_device_family(Registry& ops);
void add_foreach_family(Registry& ops);
void add_index_family(Registry& ops);
void add_inplace_family(Registry& ops);
void add_linalg_family(Registry& ops);
void add_loss_family(Registry& ops);
void add_norm_family(Registry& ops);
void add_optim_family(Registry& ops);
void add_pool_family(Registry& ops);
void add_reduce_family(Registry& ops);
void add_rnn_family(Registry& ops);
void add_shape_family(Registry& ops);
void add_sort_family(Registry& ops);
void add_spatial_family(Registry& ops);
void add_step_family(Registry& ops);
void add_tensor_family(Registry& ops);
void add_unary_family(Registry& ops);

}  // namespace assay::property
