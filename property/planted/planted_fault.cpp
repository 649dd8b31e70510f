#include "property/planted/planted_fault.hpp"

#include "harness/case/repeated_tensors.hpp"

namespace assay::planted {

void map_elements(Array& values, const std::function<double(double)>& map) {
  for (std::int64_t index = 0; index < values.size(); ++index) {
    values.set(index, map(values.real(index)));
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
