#include "harness/judge/rules.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "harness/case/output_names.hpp"

namespace assay::harness {
namespace {

using Violation = std::optional<std::string>;

/// Orders and compares the elements of one dtype exactly: NaN is last, and equal to itself.
using SortKey = std::tuple<bool, double, std::int64_t>;

SortKey key_of(const Array& array, std::int64_t index) {
  if (!is_float(array.dtype)) {
    return {false, 0, array.integer(index)};
  }
  const double value = array.real(index);
  return {std::isnan(value), std::isnan(value) ? 0 : value, 0};
}

/// The lines that run along one dim, in arrays that agree on the other dims.
class Lanes {
 public:
  Lanes(const Shape& shape, std::int64_t dim) {
    for (std::int64_t other = 0; other < std::ssize(shape); ++other) {
      count_ *= other == dim ? 1 : shape[other];
      inner_ *= other > dim ? shape[other] : 1;
    }
  }

  [[nodiscard]] std::int64_t count() const { return count_; }

  /// The positions of one lane's elements.
  [[nodiscard]] Integers in(const Array& array, std::int64_t lane) const {
    const std::int64_t length = array.size() / count_;
    Integers positions;
    for (std::int64_t step = 0; step < length; ++step) {
      positions.push_back((((lane / inner_ * length) + step) * inner_) + (lane % inner_));
    }
    return positions;
  }

 private:
  std::int64_t count_ = 1;
  std::int64_t inner_ = 1;
};

/// `picked(position)` is the value that the index at that position must point to.
template <class Picked>
Violation check_indices(const Array& input, std::int64_t dim, const Array& got, Picked picked) {
  const Lanes lanes(input.shape, dim);
  for (std::int64_t lane = 0; lane < lanes.count(); ++lane) {
    const Integers sources = lanes.in(input, lane);
    std::set<std::int64_t> seen;
    for (const std::int64_t position : lanes.in(got, lane)) {
      const std::int64_t index = got.integer(position);
      if (index < 0 || index >= std::ssize(sources) || !seen.insert(index).second) {
        return fmt::format("{}: the index {} is out of range or repeated", place(got, position),
                           index);
      }
      if (key_of(input, sources[index]) != picked(sources, position)) {
        return fmt::format("{}: the index {} points to {}, which does not belong there",
                           place(got, position), index, input.text(sources[index]));
      }
    }
  }
  return std::nullopt;
}

Violation check_any_order(const Array& want, std::int64_t dim, const Array& got) {
  const Lanes lanes(got.shape, dim);
  for (std::int64_t lane = 0; lane < lanes.count(); ++lane) {
    const Integers positions = lanes.in(got, lane);
    std::multiset<SortKey> unmatched;
    for (const std::int64_t position : positions) {
      unmatched.insert(key_of(want, position));
    }
    for (const std::int64_t position : positions) {
      if (unmatched.extract(key_of(got, position)).empty()) {
        return fmt::format("{}: got {}, which is not among the wanted values or comes too often",
                           place(got, position), got.text(position));
      }
    }
  }
  return std::nullopt;
}

Violation check_inverse(const Array& input, const Array& values, const Array& got) {
  for (std::int64_t position = 0; position < got.size(); ++position) {
    const std::int64_t index = got.integer(position);
    if (index < 0 || index >= values.size() || key_of(values, index) != key_of(input, position)) {
      return fmt::format("{}: the index {} does not lead back to {}", place(got, position), index,
                         input.text(position));
    }
  }
  return std::nullopt;
}

Violation check_one_of(const Array& candidates, const Array& got) {
  for (std::int64_t position = 0; position < got.size(); ++position) {
    bool matches = false;
    for (std::int64_t other = position; other < candidates.size(); other += got.size()) {
      matches = matches || key_of(candidates, other) == key_of(got, position);
    }
    if (!matches) {
      return fmt::format("{}: got {}, want {} or another value written there", place(got, position),
                         got.text(position), candidates.text(position));
    }
  }
  return std::nullopt;
}

}  // namespace

Violation violation_of_rule(const Case& test, const Expected& expected, const Outcome& outcome) {
  const Rule& rule = expected.rule.value();
  const Array& got = *outcome.find(expected.name);
  const Array& first = outcome.outputs.front().values;
  switch (rule.name) {
    case Rule::Name::tied_indices: {
      const Array& input = test.arg<Operand>(rule.input);
      return check_indices(input, rule.dim, got, [&](const Integers& sources, auto position) {
        return key_of(input, sources.at(expected.want.integer(position)));
      });
    }
    case Rule::Name::unordered_indices:
      if (first.shape != got.shape) {
        return ": has another shape than the values";
      }
      return check_indices(test.arg<Operand>(rule.input), rule.dim, got,
                           [&](const Integers&, auto position) { return key_of(first, position); });
    case Rule::Name::any_order:
      return check_any_order(expected.want, rule.dim, got);
    case Rule::Name::inverse_of:
      return check_inverse(test.arg<Operand>(rule.input), first, got);
    case Rule::Name::one_of:
      break;
  }
  return check_one_of(expected.want, got);
}

}  // namespace assay::harness
