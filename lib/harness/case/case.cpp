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
    return text;
  }

  std::string operator()(const Operands& operands) const {
    return fmt::format("={{{}}}", fmt::join(mapped(operands, *this), ", "));
  }
};

}  // namespace

std::string_view name_of(Direction direction) {
  return direction == Direction::forward ? "forward" : "backward";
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
  return upstream.empty() ? Direction::forward : Direction::backward;
}

std::string entry_name(std::string_view list, std::size_t index) {
  return fmt::format("{}[{}]", list, index);
}

std::vector<Named<const Operand>> operands_of(const Case& test) {
  return collect_operands<const Operand>(test);
}

std::vector<Named<Operand>> operands_of(Case& test) { return collect_operands<Operand>(test); }

Case without_layouts(Case test) {
  const auto drop = [](Operand& operand) { operand.layout.reset(); };
  for_each_argument(test, [&](const std::string&, Value& value) {
    std::ranges::for_each(operands_in(value), drop);
  });
  std::ranges::for_each(test.upstream, drop);
  return test;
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
  if (test.threads != 1) {
    parts.push_back(fmt::format("{} threads", test.threads));
  }
  return fmt::to_string(fmt::join(parts, "  "));
}

}  // namespace assay::harness
