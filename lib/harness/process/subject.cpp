#include "harness/process/subject.hpp"

#include <nlohmann/json.hpp>

#include "harness/case/case_json.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

Outcome unsupported(const std::string& reason) {
  return {.problem = Problem{Status::unsupported, Direction::forward, "unsupported: " + reason}};
}

/// A tensor with a wild shape costs its case, not the run.
Outcome read_outcome(const Json& reply) {
  try {
    return outcome_from_json(Field(reply));
  } catch (const std::exception& error) {
    return {.problem =
                Problem{Status::crash, Direction::forward,
                        fmt::format("the subject's answer is unreadable: {}", error.what())}};
  }
}

Json run_request(const Case& test) {
  Json message;
  message["do"] = "run";
  message["case"] = case_to_json(test, Encoding::binary);
  return message;
}

Outcome ask_once(Worker& worker, const Json& message) {
  try {
    const Json reply = worker.ask(message);
    if (reply.contains("error")) {
      throw Error("the subject's worker refused a request: {}", reply["error"].get<std::string>());
    }
    Outcome outcome = read_outcome(reply);
    if (outcome.device_lost || reply.value("retire", false)) {
      worker.retire();
    }
    return outcome;
  } catch (const WorkerLost& lost) {
    return {.problem = Problem{
                lost.hung ? Status::timeout : Status::crash, Direction::forward,
                fmt::format("the subject {}: {}", lost.hung ? "hung" : "crashed", lost.what())}};
  }
}

/// Repeats a request after which the device was lost. A confirmed loss becomes a crash. One that
/// does not come back becomes the last damage of the second outcome. Both keep `device_lost`.
Outcome confirm_loss(Worker& fresh_worker, const Json& message, const std::string& first_error) {
  Outcome again;
  try {
    again = ask_once(fresh_worker, message);
  } catch (const Error& error) {
    throw Error("the device was lost ({}), and then {}", first_error, error.what());
  }
  if (again.device_lost || (again.problem && again.problem->status == Status::crash)) {
    Problem& problem = again.problem.value();
    problem.status = Status::crash;
    problem.message = "the device was lost, and again in a fresh worker: " + problem.message;
  } else {
    again.damage.push_back("the device was lost, but not again in a fresh worker: " + first_error);
  }
  again.device_lost = true;
  return again;
}

/// Idle OpenMP threads would otherwise spin on the cores that the other workers need.
Command with_passive_threads(Command command) {
  command.environment.emplace_back("OMP_WAIT_POLICY=PASSIVE");
  return command;
}

}  // namespace

Command worker_command(const SubjectOptions& options) {
  Command command{options.command, options.environment};
  command.arguments.push_back(encode(options));
  return command;
}

WorkerSubject::WorkerSubject(const SubjectOptions& options, Seconds timeout)
    : worker_(with_passive_threads(worker_command(options)), timeout) {}

const Description& WorkerSubject::description() {
  if (!description_) {
    description_ = description_from_json(worker_.description());
  }
  return *description_;
}

Outcome WorkerSubject::run(const Case& test) {
  if (std::optional<std::string> lack = description().lack_for(test)) {
    return unsupported(*lack);
  }
  const Direction last = test.direction();
  const auto run_all_but_last = [&] {
    return run(up_to(last == Direction::second ? Direction::backward : Direction::forward, test));
  };
  Outcome outcome = last == Direction::second && !description().takes.contains("tangent")
                        ? unsupported("the subject has no second derivatives")
                        : request(run_request(test));
  if (!outcome.problem || outcome.device_lost || last == Direction::forward) {
    return outcome;
  }
  // A subject without gradients refuses the case while its inputs are made, but has values to
  // judge.
  if (outcome.problem->status == Status::unsupported &&
      outcome.problem->direction == Direction::forward) {
    Outcome values = run_all_but_last();
    if (!values.problem) {
      values.problem = {Status::unsupported, last, outcome.problem->message};
    }
    return values;
  }
  // A lost worker cannot say how far it came, but a crash can be tried again with less to do.
  if (outcome.problem->status > Status::fail) {
    const std::optional<Problem> again =
        outcome.problem->status == Status::crash ? run_all_but_last().problem : std::nullopt;
    outcome.problem->direction = again && again->status == Status::crash ? again->direction : last;
  }
  return outcome;
}

Outcome WorkerSubject::request(const Json& message) {
  const auto& action = message.at("do").get_ref<const std::string&>();
  if (action == "require" && !description().serves(action)) {
    const Description::Names& ops = description().ops;
    const bool is_listed = !ops || ops->contains(message.at("function").get<std::string>());
    return is_listed ? Outcome() : unsupported("the subject does not list this op");
  }
  if (!description().serves(action)) {
    return unsupported(fmt::format("the subject does not serve the request {}", action));
  }
  Outcome outcome = ask_once(worker_, message);
  if (outcome.device_lost) {
    return confirm_loss(worker_, message, outcome.problem.value().message);
  }
  return outcome;
}

const Json& WorkerSubject::build() {
  static const Json nothing = Json::object();
  const Json& reply = worker_.description();
  return reply.contains("build") ? reply["build"] : nothing;
}

}  // namespace assay::harness
