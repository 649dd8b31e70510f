#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "harness/c_worker/requests.hpp"
#include "harness/case/output_names.hpp"
#include "property/planted/planted_fault.hpp"

namespace assay::planted {
namespace {

/// The same for every op, whatever its bound: about 20 ulp in the half types.
double planted_error(DType dtype) {
  switch (dtype) {
    case DType::f16:
      return 0.02;
    case DType::bf16:
      return 0.15;
    case DType::f32:
      return 1e-4;
    case DType::f64:
      return 1e-12;
    default:
      return 0.5;
  }
}

Fault relative_error(DType dtype, Direction direction) {
  return after([=](const Case& test, Outcome& outcome) {
    for (auto& [name, values] : outcome.outputs) {
      if (test.dtype() == dtype && is_float(values.dtype) &&
          direction_of_output(test, name) == direction) {
        map_elements(values, [=](double value) { return value * (1 + planted_error(dtype)); });
      }
    }
  });
}

void spoil_last_element(const Case& /*test*/, Outcome& outcome) {
  Array& values = outcome.outputs.front().values;
  // With a single element this would be no harder than an error in all of them.
  const std::int64_t last = values.size() - 1;
  if (last > 0 || values.shape.empty()) {
    const double value = values.real(last);
    values.set(last, std::abs(value) < 2 ? value + 1 : value / 2);
  }
}

void change_result_dtype(const Case& /*test*/, Outcome& outcome) {
  Array& values = outcome.outputs.front().values;
  const DType other = values.dtype == DType::f32 ? DType::f64 : DType::f32;
  values = Array::of(other, values.shape, values.reals());
}

/// A view's memory, read as if it were row-major. Gaps read as zero.
Array as_if_row_major(const Array& values, const Shape& strides) {
  Array memory = Array::zeros(values.dtype, values.shape);
  const auto positions = storage_positions(values.shape, {strides});
  for (std::int64_t index = 0; index < values.size(); ++index) {
    if (positions[index] < memory.size()) {
      memory.copy_element(positions[index], values, index);
    }
  }
  return memory;
}

void ignore_strides(Case& test) {
  for (const auto& input : operands_of(test)) {
    Operand& operand = *input.operand;
    if (operand.layout) {
      operand.bytes = as_if_row_major(operand, operand.layout->strides).bytes;
      if (operand.grad) {
        operand.grad = as_if_row_major(*operand.grad, operand.layout->strides);
      }
    }
  }
  test = without_layouts(std::move(test));
}

void zero_nan(Array& values) {
  for (std::int64_t index = 0; index < values.size(); ++index) {
    if (std::isnan(values.real(index))) {
      values.set(index, 0);
    }
  }
}

void drop_nan(Case& test) { for_each_array(test, zero_nan); }

Outcome overwrite_input(Subject& subject, const Case& test) {
  // Autograd would notice by itself.
  return test.upstream.empty() ? run_with_input_overwritten(subject, test) : subject.run(test);
}

/// What a library that does not pass the parameter on would use: PyTorch's default, if it has one.
double value_when_ignored(std::string_view param) {
  static const std::map<double, std::set<std::string_view>> params_by_default = {
      {-HUGE_VAL, {"min"}},
      {-100, {"ignore_index"}},
      {-1, {"num_classes", "padding_idx"}},
      {1e-3, {"lr", "lrs"}},
      {0.01, {"negative_slope"}},
      {0.1, {"momentum"}},
      {0.9, {"beta1"}},
      {0.999, {"beta2"}},
      {1, {"alpha",      "beta",        "chunks",  "count_include_pad",
           "dilation",   "exponent",    "factor",  "groups",
           "k",          "kernel_size", "largest", "num_groups",
           "num_layers", "reduction",   "repeats", "reps",
           "split_size", "step",        "steps",   "stride"}},
      {2, {"ord", "p"}},
      {20, {"threshold"}},
      {HUGE_VAL, {"max", "max_norm"}}};
  const auto found = std::ranges::find_if(
      params_by_default, [&](const auto& entry) { return entry.second.contains(param); });
  return found == params_by_default.end() ? 0 : found->first;
}

void reset(Value& value, double replacement) {
  if (auto* integers = std::get_if<Integers>(&value)) {
    std::ranges::fill(*integers, static_cast<std::int64_t>(replacement));
  } else if (auto* reals = std::get_if<Reals>(&value)) {
    std::ranges::fill(*reals, replacement);
  } else if (std::holds_alternative<std::int64_t>(value)) {
    value = static_cast<std::int64_t>(replacement);
  } else if (std::holds_alternative<double>(value)) {
    value = replacement;
  } else {
    value = Absent{};
  }
}

Fault ignore_parameter(const std::string& name) {
  return before([name](Case& test) {
    reset(test.args.at(name), value_when_ignored(name));
    for (Arguments& call : test.then) {
      call.erase(name);
    }
  });
}

/// Matches "grad.t" and "grad.t[0]", but not "grad.t1".
bool is_gradient_of(const std::string& output, const std::string& param) {
  return stem(output) == gradient_name(param);
}

Fault halve_gradient(const std::string& param) {
  return after([param](const Case& /*test*/, Outcome& outcome) {
    for (auto& [name, values] : outcome.outputs) {
      if (is_gradient_of(name, param)) {
        map_elements(values, [](double value) { return value / 2; });
      }
    }
  });
}

void halve_beside_frozen_input(const Case& test, Outcome& outcome) {
  const auto is_frozen = [](const Named<const Operand>& input) { return input.operand->frozen; };
  for (auto& [name, values] : outcome.outputs) {
    if (direction_of_output(test, name) == Direction::backward &&
        std::ranges::any_of(operands_of(test), is_frozen)) {
      map_elements(values, [](double value) { return value / 2; });
    }
  }
}

Fault lose_gradient(const std::string& param) {
  return after([param](const Case& /*test*/, Outcome& outcome) {
    // To autograd, no gradient and a gradient of zeros are the same.
    std::erase_if(outcome.outputs, [&](const Output& output) {
      const auto is_zero = [](double value) { return value == 0; };
      return is_gradient_of(output.name, param) &&
             !std::ranges::all_of(output.values.reals(), is_zero);
    });
  });
}

}  // namespace

std::vector<PlantedFault> generic_faults(const Signature& op) {
  std::vector<PlantedFault> faults;
  const auto add = [&](std::string name, Fault fault) {
    faults.push_back({std::string(op.name), std::move(name), std::move(fault)});
  };
  if (op.kind != Kind::op) {
    return faults;
  }
  for (const DType dtype : op.dtypes) {
    if (is_float(dtype)) {
      add(fmt::format("relative error in {}", name_of(dtype)),
          relative_error(dtype, Direction::forward));
      faults.back().dtype = dtype;
    }
  }
  if (op.differentiable()) {
    add("relative error in f32 gradients", relative_error(DType::f32, Direction::backward));
  }
  if (last_direction(op, DType::f32) == Direction::second) {
    add("relative error in f32 second derivatives", relative_error(DType::f32, Direction::second));
  }
  if (std::ranges::count_if(op.params, &Param::differentiable) > 1) {
    add("gradients halved beside a frozen input", after(halve_beside_frozen_input));
  }
  add("wrong last element", after(spoil_last_element));
  add("wrong result dtype", after(change_result_dtype));

  const auto is_tensor = [](const Param& param) {
    return param.type == Type::tensor && !param.out;
  };
  if (std::ranges::any_of(op.params, is_tensor)) {
    add("strides ignored", before(ignore_strides));
    if (op.supports(DType::f32)) {
      add("NaN dropped", before(drop_nan));
    }
  }
  if (std::ranges::any_of(
          op.params, [&](const Param& param) { return is_tensor(param) && !param.modified; })) {
    add("input overwritten", overwrite_input);
  }
  for (const Param& param : op.params) {
    const std::string name(param.name);
    // An ignored dtype is a wrong result dtype.
    if (param.in_case && param.type != Type::dtype && (param.optional || !param.holds_tensors())) {
      add(name + " ignored", ignore_parameter(name));
    }
    if (param.differentiable) {
      add(fmt::format("gradient of {} halved", name), halve_gradient(name));
      add(fmt::format("gradient of {} missing", name), lose_gradient(name));
    }
  }
  return faults;
}

}  // namespace assay::planted
