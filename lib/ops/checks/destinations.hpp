#pragma once

// Checks of the tensors that a call writes to. They all run before the first write.

#include <vector>

#include "ops/checks/footprint.hpp"
#include "ops/errors.hpp"
#include "ops/types.hpp"

namespace assay::ops {

/// Refuses a tensor, such as an expanded one, in which two elements may share an address.
void check_writable(const Tensor& t, Name name);

/// Refuses a tensor that autograd does not let an in-place op change. `tracked` says whether the
/// op is recorded, because of `t` or of another operand.
void check_modifiable(const Tensor& t, bool tracked, Name name);

/// `source` in a form that writes to `destination` cannot disturb. A partial overlap that is
/// certain is refused; a view that may interleave with the destination is copied.
c10::MaybeOwned<Tensor> safe_source(const Tensor& source, const Tensor& destination, Name name);

/// Gathers the destinations of one call, to refuse any two that share memory.
class Destinations {
 public:
  /// Also applies `check_writable`. An absent tensor is skipped.
  void add(const Tensor& t, Name name);
  void add(TensorList tensors, Name name);

  /// A tensor that is only read. It may overlap other sources, but no destination.
  void add_source(const Tensor& t, Name name);
  void add_sources(TensorList tensors, Name name);

  void check_distinct();

 private:
  struct Extent {
    Footprint footprint;
    Name name;
    bool is_written;
  };

  std::vector<Extent> extents_;
};

}  // namespace assay::ops
