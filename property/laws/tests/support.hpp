#pragma once

#include <functional>
#include <string>

#include "property/laws/law.hpp"

namespace assay::property::laws::test {

/// The op library and the reference, each in one worker for all the tests.
Subject& library();
Reference& reference();

/// The op library with one fault, which changes what comes back from it.
class Planted : public Subject {
 public:
  /// Changes the outcome of a run.
  using RunFault = std::function<void(const Case&, Outcome&)>;
  /// Changes the outcome of another request.
  using RequestFault = std::function<void(Outcome&)>;

  explicit Planted(RunFault fault) : run_fault_(std::move(fault)) {}
  explicit Planted(RequestFault fault) : request_fault_(std::move(fault)) {}

  Outcome run(const Case& test) override;
  Outcome request(const Json& message) override;

 private:
  RunFault run_fault_;
  RequestFault request_fault_;
};

/// Distinct values between -1 and 1 that are the same in every run.
Operand tensor(const Shape& shape, DType dtype = DType::f32);
Operand tensor(const Shape& shape, const Reals& values, DType dtype = DType::f32);

/// Multiplies an output by `factor`, if it is there.
void scale(Outcome& outcome, const std::string& name, double factor);

/// The worst status among the law's verdicts, and the cause if it is a failure: "fail: t values".
std::string finding(const Law& law, Subject& subject, const Case& test);

}  // namespace assay::property::laws::test
