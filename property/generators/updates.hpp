#pragma once

// What the generators of the families `optim` and `step` share.

#include <cstdint>
#include <vector>

#include "property/draw/patterns.hpp"

namespace assay::property {

inline constexpr std::int64_t kTrajectoryCalls = 20;

Domain learning_rate();

/// `usual_decays` are the values that weight_decay has more often than not.
Domains hyperparameters(Reals usual_decays);

/// The tensors of an optimizer's first call, and what later calls need to know.
struct Start {
  bool is_trajectory;
  std::vector<Shape> shapes;
  double gradient_size;
  /// params, grads, exp_avgs and exp_avg_sqs.
  Arguments lists;
};

Start draw_start(Draw& draw, std::int64_t count);

Operands next_gradients(Draw& draw, const Start& start);

/// The call at which each parameter joins a trajectory: the last one is often late.
Integers draw_joins(Draw& draw, const Start& start);

/// For the max_norm of clipping.
Domain norm_limit();

}  // namespace assay::property
