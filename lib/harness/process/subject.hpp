#pragma once

#include <optional>
#include <string>

#include "harness/judge/outcome.hpp"
#include "harness/process/description.hpp"
#include "harness/process/subject_options.hpp"
#include "harness/process/worker.hpp"

namespace assay::harness {

/// The library under judgement. Planted faults wrap one subject in another.
class Subject {
 public:
  virtual ~Subject() = default;

  /// Survives the library's crashes and hangs, which come back as the outcome's problem.
  virtual Outcome run(const Case& test) = 0;

  /// Sends a request other than a plain run to the subject's worker, which replies with an outcome.
  virtual Outcome request(const Json& message) = 0;
};

Command worker_command(const SubjectOptions& options);

/// A process that speaks the protocol of docs/protocol.md.
class WorkerSubject : public Subject {
 public:
  WorkerSubject(const SubjectOptions& options, Seconds timeout);

  Outcome run(const Case& test) override;
  Outcome request(const Json& message) override;

  const Description& description();
  /// Whatever else it says of itself, for the reports.
  const Json& build();

 private:
  Worker worker_;
  std::optional<Description> description_;
};

}  // namespace assay::harness
