#pragma once

#include <cstdint>
#include <functional>

#include "property/draw/generate.hpp"
#include "property/draw/rng.hpp"

// The only seam with RapidCheck, whose headers are slow to compile.
namespace assay::property {

/// Makes the draft that the results of its calls to `choose` describe.
using Builder = std::function<Draft()>;

/// A number from `sample`, which shrinks towards `simplest`. For use within a Builder.
std::int64_t choose(std::int64_t simplest, const std::function<std::int64_t(Rng&)>& sample);

Draft build(const Builder& builder, std::uint64_t seed);

/// Shrinks the builder's choices, asking `still_fails` at most `tries` times.
Draft shrink_choices(const Builder& builder, std::uint64_t seed, const StillFails& still_fails,
                     int tries);

}  // namespace assay::property
