#pragma once

#include <memory>

#include "ops/ranks/collective.hpp"

namespace assay::ops::ranks {

/// What a communicator needs of Gloo or NCCL.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Sums, multiplies, compares or broadcasts contiguous tensors, and returns when that is done.
  /// It throws within the time-out otherwise, and is then only fit to be destroyed.
  virtual void run(Collective collective, TensorList tensors) = 0;
};

struct Rendezvous;

std::unique_ptr<Backend> connect_gloo(const Rendezvous& rendezvous);

}  // namespace assay::ops::ranks
