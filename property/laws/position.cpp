// An element's result does not depend on where it stands: in a vector body, a scalar tail or alone.

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

// Two unrolled steps of the widest vectors of a half type, and a tail.
constexpr std::int64_t kBodyAndTail = 131;

bool fits_position(const Case& call) {
  const auto has_dims = [](const auto& named) { return named.operand->rank() > 0; };
  return !has_empty_tensor(call) && std::ranges::any_of(operands_of(call), has_dims);
}

/// The call that computes the results at `positions` of `shape`, in a row.
Case rearranged(Case call, const Shape& shape, const Integers& positions) {
  for (const auto& named : operands_of(call)) {
    Operand& operand = *named.operand;
    // A 0-d tensor stays one, because that takes part in type promotion in its own way.
    if (operand.rank() > 0) {
      const Operand broadcast = gathered(operand, broadcast_positions(operand.shape, shape), shape);
      operand = gathered(broadcast, positions, {std::ssize(positions)});
    }
  }
  return call;
}

void compare_at(LawCheck& check, const Outcome& own, const Integers& positions,
                std::string_view how) {
  const Shape& shape = own.outputs.front().values.shape;
  const Outcome other = check.run(rearranged(check.test(), shape, positions));
  for (const auto& [name, values] : own.outputs) {
    // The gradient of a broadcast argument is a sum over many positions.
    if (values.shape == shape) {
      check.compare(own, {name, check.output(other, name), positions}, how);
    }
  }
}

void check_position(LawCheck& check) {
  const Outcome own = check.run(check.test());
  const std::int64_t size = own.outputs.empty() ? 0 : own.outputs.front().values.size();
  if (size == 0) {
    throw ShapeMismatch("the result has no elements");
  }
  Integers backwards(std::max(size, kBodyAndTail));
  for (std::int64_t index = 0; index < std::ssize(backwards); ++index) {
    backwards[index] = size - 1 - (index % size);
  }
  compare_at(check, own, backwards, "at another position");
  compare_at(check, own, {0}, "alone");
  compare_at(check, own, {size / 2}, "alone");
}

}  // namespace

const Law kPosition = {.name = "position",
                       .applies_to = has<Trait::pointwise>,
                       .fits = fits_position,
                       .run = check_position,
                       .cases = 4};

}  // namespace assay::property::laws
