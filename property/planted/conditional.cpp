#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "property/planted/planted_fault.hpp"

namespace assay::planted {
namespace {

/// The element of the first output to spoil, if the fault fires.
using Trigger = std::function<std::optional<std::int64_t>(const Case&, const Array&)>;
using ShapeTest = std::function<bool(const Shape&)>;
using PairTest = std::function<bool(const Operand&, const Operand&)>;

enum class Place : std::uint8_t { last, inside };

std::int64_t position(Place place, const Array& output) {
  return place == Place::last ? output.size() - 1 : output.size() * 5 / 7;
}

/// For any shape that the kernel sees: an argument's or the output's.
Trigger on_shape(ShapeTest test, Place place) {
  return [test = std::move(test), place](const Case& call, const Array& output) {
    const auto has_it = [&](const auto& named) { return test(named.operand->shape); };
    const bool fires = test(output.shape) || std::ranges::any_of(operands_of(call), has_it);
    return fires ? std::optional(position(place, output)) : std::nullopt;
  };
}

Trigger on_pair(PairTest test) {
  return [test = std::move(test)](const Case& call, const Array& output) {
    std::optional<std::int64_t> found;
    for (const auto& one : operands_of(call)) {
      for (const auto& other : operands_of(call)) {
        if (one.param != nullptr && other.param != nullptr && test(*one.operand, *other.operand)) {
          found = position(Place::last, output);
        }
      }
    }
    return found;
  };
}

/// For an op whose output is shaped as its first tensor.
Trigger on_value(std::function<bool(double)> test) {
  return [test = std::move(test)](const Case& call, const Array& output) {
    const auto operands = operands_of(call);
    const Reals values = operands.empty() ? Reals() : operands.front().operand->reals();
    const auto found = std::ranges::find_if(values, test);
    const bool fires = found != values.end() && std::ssize(values) == output.size();
    return fires ? std::optional(found - values.begin()) : std::nullopt;
  };
}

void spoil(Array& output, std::int64_t index) {
  if (output.size() == 0) {
    // An empty dim has lost to the 1 that it was broadcast with.
    std::ranges::replace(output.shape, 0, 1);
    output = Array::zeros(output.dtype, output.shape);
    return;
  }
  const double value = std::isfinite(output.real(index)) ? output.real(index) : 0;
  output.set(index, std::abs(value) < 2 ? value + 1 : value / 2);
}

Fault fault_of(Trigger trigger, DType dtype, Direction direction) {
  return after([=, trigger = std::move(trigger)](const Case& call, Outcome& outcome) {
    const auto output = std::ranges::find_if(outcome.outputs, [&](const Output& candidate) {
      return direction_of_output(call, candidate.name) == direction;
    });
    if (call.dtype() == dtype && output != outcome.outputs.end()) {
      if (const auto index = trigger(call, output->values)) {
        spoil(output->values, *index);
      }
    }
  });
}

std::int64_t from_end(const Shape& shape, std::size_t back) {
  return shape.size() < back ? 0 : shape[shape.size() - back];
}

/// Unlike for an aim, a missing or an empty dim counts as a 1.
bool is_stretched_by(const Operand& one, const Operand& other) {
  for (std::size_t back = 1; back <= other.shape.size(); ++back) {
    if (from_end(one.shape, back) <= 1 && from_end(other.shape, back) > 1) {
      return true;
    }
  }
  return false;
}

class Planter {
 public:
  explicit Planter(const Signature& op) : op_(op) {}

  std::vector<PlantedFault> all() && {
    plant_lengths();
    plant_sizes();
    plant_features();
    plant_thresholds();
    return std::move(faults_);
  }

 private:
  void add(std::string_view condition, Trigger trigger, DType dtype = DType::f32,
           Direction direction = Direction::forward) {
    const bool backward = direction == Direction::backward;
    if (op_.supports(dtype) && (!backward || op_.differentiable())) {
      faults_.push_back(
          {std::string(op_.name),
           fmt::format("{}, in {}{}", condition, name_of(dtype), backward ? " gradients" : ""),
           fault_of(std::move(trigger), dtype, direction), FaultKind::conditional, dtype});
    }
  }

  [[nodiscard]] bool is_in(std::initializer_list<std::string_view> families) const {
    return std::ranges::count(families, op_.family) > 0;
  }

  void plant_lengths() {
    for (const std::int64_t length : {16, 17, 63, 129}) {
      const auto has_it = [=](const Shape& shape) { return std::ranges::count(shape, length) > 0; };
      add(fmt::format("a dim of {}", length), on_shape(has_it, Place::last));
    }
    const auto tail_of = [](std::int64_t tail, std::int64_t width) {
      return on_shape(
          [=](const Shape& shape) {
            return from_end(shape, 1) > width && from_end(shape, 1) % width == tail;
          },
          Place::last);
    };
    add("a tail of 1 after vectors of 32", tail_of(1, 32), DType::bf16);
    add("a tail of 7 after vectors of 8", tail_of(7, 8), DType::f64);
  }

  void plant_sizes() {
    for (const std::int64_t tile : {8, 32, 128}) {
      const auto is_past = [=](std::int64_t size) { return size > tile && size % tile != 0; };
      add(fmt::format("two dims past tiles of {}", tile),
          on_shape([=](const Shape& shape) { return std::ranges::count_if(shape, is_past) > 1; },
                   Place::last));
    }
    for (const std::int64_t size : {256, 4096}) {
      add(fmt::format("a first dim past {}", size),
          on_shape([=](const Shape& shape) { return !shape.empty() && shape.front() > size; },
                   Place::inside));
      add(fmt::format("a last dim past {}", size),
          on_shape([=](const Shape& shape) { return from_end(shape, 1) > size; }, Place::inside));
    }
    const ShapeTest many = [](const Shape& shape) { return element_count(shape) > 1 << 16; };
    add("over 2^16 elements", on_shape(many, Place::inside));
    add("over 2^16 elements", on_shape(many, Place::inside), DType::f32, Direction::backward);
    add("over 2^16 elements", on_shape(many, Place::last), DType::f16);
  }

  void plant_features() {
    const auto is_square = [](const Shape& shape) {
      return from_end(shape, 1) >= 8 && from_end(shape, 1) == from_end(shape, 2);
    };
    add("a square of 8 or more", on_shape(is_square, Place::inside));
    if (!is_in({"conv", "pool", "rnn", "spatial"})) {
      add("rank 6", on_shape([](const Shape& shape) { return shape.size() >= 6; }, Place::inside));
    }
    const auto tensors = std::ranges::count(op_.params, Type::tensor, &Param::type);
    if (tensors < 2 || !is_in({"binary", "compare", "inplace"})) {
      return;
    }
    if (!op_.params.front().modified) {
      add("both operands broadcast", on_pair([](const Operand& first, const Operand& second) {
            return is_stretched_by(first, second) && is_stretched_by(second, first);
          }));
    }
    add("an empty dim against a 1", on_pair([](const Operand& one, const Operand& other) {
          return from_end(one.shape, 2) == 1 && other.rank() > 1 && from_end(other.shape, 2) == 0;
        }));
    add("a 0-d operand of another dtype", on_pair([](const Operand& one, const Operand& other) {
          return one.rank() == 0 && one.dtype == DType::f64 && other.rank() > 0;
        }));
    add("one tensor twice",
        on_pair([](const Operand& one, const Operand& /*other*/) { return !one.same_as.empty(); }));
  }

  void plant_thresholds() {
    if (!is_in({"unary", "activation"}) || op_.find_param("dim") != nullptr) {
      return;
    }
    add("just inside exp's overflow", on_value([](double x) { return x > 88.7 && x < 88.72284; }));
    add("just inside exp's overflow", on_value([](double x) { return x > 709.7 && x < 709.78272; }),
        DType::f64);
    add("just below an integer", on_value([](double x) {
          return x > 0.5 && x < 0x1p20 && x == std::nextafter(std::round(x), 0.0);
        }),
        DType::f64);
  }

  const Signature& op_;
  std::vector<PlantedFault> faults_;
};

}  // namespace

std::vector<PlantedFault> conditional_faults(const Signature& op) {
  return op.kind == Kind::op ? Planter(op).all() : std::vector<PlantedFault>();
}

}  // namespace assay::planted
