#include "property/planted/planted_fault.hpp"

#include "harness/case/repeated_tensors.hpp"

namespace assay::planted {

void map_elements(Array& values, const std::function<double(double)>& map) {
  for (std::int64_t index = 0; index < values.size(); ++index) {
    values.set(index, map(values.real(index)));
  }
}

void for_each_array(Case& test, const std::function<void(Array&)>& visit) {
  for (const auto& input : operands_of(test)) {
    visit(*input.operand);
    if (input.operand->grad) {
      visit(*input.operand->grad);
    }
  }
}

Fault before(std::function<void(Case&)> change) {
  return [change = std::move(change)](Subject& subject, Case test) {
    change(test);
    update_repeats(test);
    return subject.run(test);
  };
}

Fault after(std::function<void(const Case&, Outcome&)> change) {
  return [change = std::move(change)](Subject& subject, const Case& test) {
    Outcome outcome = subject.run(test);
    if (!outcome.problem && !outcome.outputs.empty()) {
      change(test, outcome);
    }
    return outcome;
  };
}

Fault map_inputs(DType dtype, double (*map)(double)) {
  return before([=](Case& test) {
    for (const auto& input : operands_of(test)) {
      if (input.operand->dtype == dtype) {
        map_elements(*input.operand, map);
      }
    }
  });
}

Fault mistaken_for(std::string other_op) {
  return before([other_op = std::move(other_op)](Case& test) { test.op = other_op; });
}

Fault map_outputs(std::string prefix, std::function<double(const Case&, double)> map) {
  return after(
      [prefix = std::move(prefix), map = std::move(map)](const Case& test, Outcome& outcome) {
        for (auto& [name, values] : outcome.outputs) {
          if (name.starts_with(prefix) && is_float(values.dtype)) {
            map_elements(values, [&](double value) { return map(test, value); });
          }
        }
      });
}

}  // namespace assay::planted
