#include "harness/subject.hpp"

#include <nlohmann/json.hpp>

#include "harness/case_json.hpp"
#include "harness/error.hpp"

namespace assay::harness {
namespace {

Command worker_command(const std::filesystem::path& program, const SubjectOptions& options) {
  return {{program, encode(options)},
          // Idle OpenMP threads would otherwise spin on the cores that the other workers need.
          {"OMP_WAIT_POLICY=PASSIVE"}};
}

}  // namespace

WorkerSubject::WorkerSubject(const std::filesystem::path& worker_program,
                             const SubjectOptions& options, Seconds timeout)
    : worker_(worker_command(worker_program, options), timeout) {}

Outcome WorkerSubject::run(const Case& test) {
  Json message;
  message["do"] = "run";
  message["case"] = case_to_json(test, Encoding::binary);
  Outcome outcome = request(message);
  // A lost worker cannot say how far it came, but a crash can be tried again without backward.
  if (outcome.problem && outcome.problem->status > Status::fail && !test.upstream.empty()) {
    Case forward = test;
    forward.upstream.clear();
    const bool crashes_forward = outcome.problem->status == Status::crash &&
                                 run(forward).problem.value_or(Problem{}).status == Status::crash;
    outcome.problem->direction = crashes_forward ? Direction::forward : Direction::backward;
  }
  return outcome;
}

Outcome WorkerSubject::request(const Json& message) {
  try {
    const Json reply = worker_.ask(message);
    if (reply.contains("error")) {
      throw Error("the subject's worker refused a request: {}", reply["error"].get<std::string>());
    }
    return outcome_from_json(Field(reply));
  } catch (const WorkerLost& lost) {
    return {.problem = Problem{
                lost.hung ? Status::timeout : Status::crash, Direction::forward,
                fmt::format("the subject {}: {}", lost.hung ? "hung" : "crashed", lost.what())}};
  }
}

const Json& WorkerSubject::build() { return worker_.description().at("build"); }

}  // namespace assay::harness
