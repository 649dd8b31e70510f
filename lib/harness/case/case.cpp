#include "harness/case/case.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

template <class T, class CaseType>
std::vector<Named<T>> collect_operands(CaseType& test) {
  std::vector<Named<T>> found;
  for (const Param& param : test.signature().params) {
    const auto value = test.args.find(param.name);
    if (value == test.args.end()) {
      continue;
    }
    if (T* operand = std::get_if<Operand>(&value->second)) {
      found.push_back({std::string(param.name), &param, operand});
    } else if (auto* list = std::get_if<Operands>(&value->second)) {
      for (std::size_t index = 0; index < list->size(); ++index) {
        found.push_back({entry_name(param.name, index), &param, &(*list)[index]});
      }
    }
  }
  for (std::size_t index = 0; index < test.upstream.size(); ++index) {
    const std::string name = index == 0 ? "upstream" : entry_name("upstream", index);
    found.push_back({name, nullptr, &test.upstream[index]});
  }
  return found;
}

template <class Predicate>
bool has_operand(const Arguments& args, Predicate suits) {
  return std::ranges::any_of(args, [&](const auto& argument) {
    return std::ranges::any_of(operands_in(argument.second), suits);
  });
}

/// Renders what follows an argument's name.
struct ValueText {
  DType case_dtype;

  std::string operator()(Absent /*absent*/) const { return "=null"; }
  std::string operator()(std::int64_t value) const { return fmt::format("={}", value); }
  std::string operator()(double value) const { return fmt::format("={}", value); }

  template <class Number>
  std::string operator()(const std::vector<Number>& values) const {
    return fmt::format("=({})", fmt::join(values, ","));
  }

  std::string operator()(const Operand& operand) const {
    if (!operand.same_as.empty()) {
      return "=" + operand.same_as;
    }
    std::string text = format_shape(operand.shape);
    if (operand.dtype != case_dtype) {
      text += fmt::format(" {}", name_of(operand.dtype));
    }
    if (operand.layout) {
      text += fmt::format(" strides ({})", fmt::join(operand.layout->strides, ","));
      if (operand.layout->offset != 0) {
        text += fmt::format(" offset {}", operand.layout->offset);
      }
    }
    if (!operand.within.empty()) {
      text += " within " + operand.within;
    }
    return operand.frozen ? text + " frozen" : text;
  }

  std::string operator()(const Operands& operands) const {
    constexpr std::size_t kMostShown = 8;
    if (operands.size() > kMostShown) {
      return fmt::format("={{{}, and {} more}}",
                         fmt::join(mapped(std::span(operands).first(kMostShown), *this), ", "),
                         operands.size() - kMostShown);
    }
    return fmt::format("={{{}}}", fmt::join(mapped(operands, *this), ", "));
  }
};

}  // namespace

std::string_view name_of(Direction direction) {
  constexpr std::array<std::string_view, 3> kNames = {"forward", "backward", "second"};
  return kNames.at(static_cast<std::size_t>(direction));
}

Direction last_direction(const Signature& op, DType dtype) {
  if (!op.differentiable() || !has_gradients(dtype)) {
    return Direction::forward;
  }
  return op.has(Trait::once) || is_half(dtype) ? Direction::backward : Direction::second;
}

Integers Copies::picks(std::int64_t rows) const {
  constexpr std::int64_t kPlaces = 7;
  Integers picks(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t place = (rows - 1 - row) % kPlaces;
    const std::int64_t from_end = place == 0 ? 0 : (count - 1) >> (kPlaces - 1 - place);
    picks[row] = ((count - 1 - from_end) * rows) + row;
  }
  return picks;
}

std::optional<std::size_t> list_size(const Value& value) {
  const auto size_of = [](const auto& held) -> std::optional<std::size_t> {
    if constexpr (requires { held.front(); }) {
      return held.size();
    }
    return std::nullopt;
  };
  return std::visit(size_of, value);
}

DType Case::dtype() const {
  const Value& value = args.find(signature().dtype_param)->second;
  if (const auto* code = std::get_if<std::int64_t>(&value)) {
    return dtype_with_code(*code).value_or(DType::f32);
  }
  if (const auto* operand = std::get_if<Operand>(&value)) {
    return operand->dtype;
  }
  const auto& list = std::get<Operands>(value);
  return list.empty() ? DType::f32 : list.front().dtype;
}

Direction Case::direction() const {
  if (upstream.empty()) {
    return Direction::forward;
  }
  const auto has_tangent = [](const Operand& operand) { return operand.tangent.has_value(); };
  return has_operand(args, has_tangent) ? Direction::second : Direction::backward;
}

std::string entry_name(std::string_view list, std::size_t index) {
  return fmt::format("{}[{}]", list, index);
}

std::vector<Named<const Operand>> operands_of(const Case& test) {
  return collect_operands<const Operand>(test);
}

std::vector<Named<Operand>> operands_of(Case& test) { return collect_operands<Operand>(test); }

Case without_layouts(Case test) {
  const auto drop = [](Operand& operand) {
    operand.layout.reset();
    operand.within.clear();
  };
  for_each_argument(test, [&](const std::string&, Value& value) {
    std::ranges::for_each(operands_in(value), drop);
  });
  std::ranges::for_each(test.upstream, drop);
  return test;
}

Case up_to(Direction direction, Case test) {
  if (direction == Direction::forward) {
    test.upstream.clear();
  }
  for (const Named<Operand>& input : operands_of(test)) {
    input.operand->frozen = input.operand->frozen && direction != Direction::forward;
    if (direction != Direction::second) {
      input.operand->tangent.reset();
    }
  }
  return test;
}

bool wants_gradient(const Param& param, const Operand& operand) {
  return param.differentiable && is_float(operand.dtype) && !operand.frozen;
}

bool has_overlap(const Case& test) {
  return has_operand(test.args, [](const Operand& operand) { return !operand.within.empty(); });
}

std::int64_t input_elements(const Case& test) {
  std::int64_t elements = 0;
  for (const auto& input : operands_of(test)) {
    elements += input.operand->size();
  }
  return elements;
}

std::string describe_arguments(const Case& test) {
  const ValueText text{test.dtype()};
  std::vector<std::string> parts;
  for (const Param& param : test.signature().params) {
    if (const auto value = test.args.find(param.name); value != test.args.end()) {
      parts.push_back(std::string(param.name) + std::visit(text, value->second));
    }
  }
  for (const Operand& upstream : test.upstream) {
    parts.push_back("upstream" + text(upstream));
  }
  if (!test.then.empty()) {
    parts.push_back(fmt::format("{} calls", test.then.size() + 1));
  }
  if (test.copies) {
    parts.push_back(fmt::format("{} copies of {}", test.copies->count,
                                fmt::join(test.copies->arguments, ", ")));
  }
  if (test.threads != 1) {
    parts.push_back(fmt::format("{} threads", test.threads));
  }
  return fmt::to_string(fmt::join(parts, "  "));
}

}  // namespace assay::harness
