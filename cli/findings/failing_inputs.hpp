#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "harness/case/facts.hpp"

// Learns from cases that fail and cases that do not which inputs a fault is about.
namespace assay::cli {

struct Sample {
  /// In the order of the facts' names.
  std::span<const double> facts;
  bool fails = false;
  /// Of a failure that has a size.
  double error = 0;
  /// It follows the seed, so another seed may draw others like it.
  bool is_seeded = false;
};

struct Region {
  std::vector<harness::Condition> where;
  /// The positions of the samples that fail in it.
  std::vector<std::size_t> failures;
};

/// Regions that hold every failure between them. They leave out the inputs on which too many cases
/// held for that to be chance, and keep large errors apart from small ones where the inputs tell.
std::vector<Region> failing_regions(const std::vector<std::string>& names,
                                    const std::vector<Sample>& samples);

}  // namespace assay::cli
