#pragma once

#include <optional>

#include "property/draw/patterns.hpp"

namespace assay::property {

/// What a hand-written generator has in place of the op's declaration.
struct Overrides {
  Domains values;
  std::optional<bool> nonempty;
};

/// The arguments that follow from the op's declared shapes and values: its tensors, the dim that it
/// runs along, sizes that are named after a dim, and then doubles and flags.
Arguments declared(Draw& draw, Overrides overrides = {});

}  // namespace assay::property
