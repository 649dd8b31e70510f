#include "property/laws/tests/support.hpp"

#include "property/draw/rng.hpp"

namespace assay::property::laws::test {
namespace {

constexpr Seconds kTimeout{120};

}  // namespace

Subject& library() {
  static WorkerSubject subject({.command = {ASSAY_WORKER}, .library = ASSAY_LIBRARY}, kTimeout);
  return subject;
}

Reference& reference() {
  static Reference worker(Reference::command(ASSAY_PYTHON, ASSAY_REFERENCE), kTimeout);
  return worker;
}

Outcome Planted::run(const Case& test) {
  Outcome outcome = library().run(test);
  if (run_fault_) {
    run_fault_(test, outcome);
  }
  return outcome;
}

Outcome Planted::request(const Json& message) {
  Outcome outcome = library().request(message);
  if (request_fault_) {
    request_fault_(outcome);
  }
  return outcome;
}

Operand tensor(const Shape& shape, DType dtype) {
  Reals values(element_count(shape));
  Rng rng(values.size());
  for (double& value : values) {
    value = rng.uniform(-1, 1);
  }
  return tensor(shape, values, dtype);
}

Operand tensor(const Shape& shape, const Reals& values, DType dtype) {
  return {Array::of(dtype, shape, values)};
}

void scale(Outcome& outcome, const std::string& name, double factor) {
  for (auto& [output_name, values] : outcome.outputs) {
    for (std::int64_t index = 0; output_name == name && index < values.size(); ++index) {
      values.set(index, values.real(index) * factor);
    }
  }
}

std::string finding(const Law& law, Subject& subject, const Case& test) {
  const Verdicts verdicts = hold(law, subject, reference(), test);
  if (verdicts.empty()) {
    return "no verdict";
  }
  const Verdict& worst = *std::ranges::max_element(verdicts, {}, &Verdict::status);
  const std::string status(name_of(worst.status));
  if (worst.status == Status::pass && worst.unjudged == worst.elements) {
    return "unjudged";
  }
  return is_failure(worst.status) ? status + ": " + worst.cause : status;
}

}  // namespace assay::property::laws::test
