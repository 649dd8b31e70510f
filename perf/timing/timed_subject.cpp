#include "perf/timing/timed_subject.hpp"

#include <algorithm>
#include <cmath>

#include "cases/suite/random_checks.hpp"
#include "harness/judge/judge.hpp"
#include "harness/support/error.hpp"
#include "perf/benchmarks/work.hpp"

namespace assay::perf {
namespace {

const std::string kSubject(kSubjectSide);

DType dtype_of(const Benchmark& benchmark) {
  return benchmark.test ? benchmark.test->dtype() : DType::f32;
}

Direction direction_of(const Benchmark& benchmark) {
  return benchmark.test ? benchmark.test->direction() : Direction::forward;
}

bool is_random(const Benchmark& benchmark) {
  return benchmark.test && benchmark.test->signature().kind == Kind::random;
}

/// It gets the reference's settings for threads and for the heap.
Command pytorch_command(const TimedSubjectOptions& options) {
  const SubjectOptions& subject = options.workers.subject;
  const Json settings = {{"device", name_of(subject.device)},
                         {"tf32", subject.tf32},
                         {"cudnn_autotune", options.cudnn_autotune},
                         {"deterministic", subject.deterministic}};
  Command command = options.pytorch_peer;
  command.arguments.push_back(settings.dump());
  for (std::string& entry : command.environment) {
    if (entry.starts_with("PYTHONPATH=")) {
      entry.insert(entry.find('=') + 1, options.peers_folder.string() + ':');
    }
  }
  std::ranges::copy_if(options.workers.reference.environment,
                       std::back_inserter(command.environment),
                       [](const std::string& entry) { return !entry.starts_with("PYTHONPATH="); });
  return command;
}

/// Judges the call as any other case. Returns what it gave, if that may be timed.
std::optional<Outcome> judge_call(const Case& test, Session& session) {
  try {
    const Answer answer = session.reference().answer(test, Effort::quick);
    if (answer.rejected) {
      throw Error("this is no valid call of {}: {}", test.op, *answer.rejected);
    }
    Outcome outcome = session.subject().run(test);
    Verdicts verdicts = judge(test, answer, outcome);
    if (first_failure(verdicts) != nullptr && !outcome.problem) {
      verdicts = judge(test, session.reference().answer(test, Effort::thorough), outcome);
    }
    session.record(test, verdicts);
    const bool held = std::ranges::all_of(verdicts, [&](const Verdict& verdict) {
      return verdict.status == Status::pass || session.explanation(test, verdict) != nullptr;
    });
    return held ? std::optional(std::move(outcome)) : std::nullopt;
  } catch (const ReferenceFailure& failure) {
    session.record(test.dtype(), {test.direction(), failure.status, "reference", failure.what()});
    return std::nullopt;
  }
}

/// No reference knows a random call's result, so the op's distribution stands in for it.
bool draws_well(const Benchmark& benchmark, Session& session) {
  Ledger ledger;
  Settings settings = session.settings();
  settings.dtypes = {dtype_of(benchmark)};
  const Session::Context context{&session.subject(),
                                 &session.reference(),
                                 &ledger,
                                 &settings,
                                 [&] { return session.should_stop(); },
                                 [](const ResultKey&, const Failure&) {}};
  const Check check{"golden", "distribution", benchmark.topic};
  Session own_session(context, check, 0);
  cases::check_random_op(own_session);
  for (const auto& [key, result] : ledger.results()) {
    if (is_failure(result.status) || !was_run(result.status)) {
      record_problem(session, benchmark, result.status,
                     result.failures.empty() ? result.reason : result.failures.front().message);
      return false;
    }
  }
  return !ledger.results().empty();
}

/// This judges nobody's accuracy. It only shows that two sides did the same work.
bool agree(const Benchmark& benchmark, double digest, double other) {
  const double share = is_half(dtype_of(benchmark)) ? 0.1 : 2e-3;
  return digest == other || (std::isnan(digest) && std::isnan(other)) ||
         std::abs(digest - other) <= share * std::min(std::abs(digest), std::abs(other));
}

}  // namespace

Check check_of(const Benchmark& benchmark) { return {"bench", benchmark.name, benchmark.topic}; }

Sample measure_whole_run(const Benchmark& benchmark) {
  try {
    return benchmark.measure();
  } catch (const Error& error) {
    throw SideProblem(Status::fail, error.what());
  }
}

void note_absent_peer(Session& session, const Benchmark& benchmark, const std::string& side,
                      const std::string& reason) {
  session.record_note(dtype_of(benchmark), direction_of(benchmark),
                      fmt::format("the peer {} was left out ({})", side, reason));
}

void record_problem(Session& session, const Benchmark& benchmark, Status status,
                    const std::string& message) {
  session.record(dtype_of(benchmark), {direction_of(benchmark), status, benchmark.name, message});
}

TimedSubject::TimedSubject(TimedSubjectOptions options, const std::vector<Benchmark>& benchmarks)
    : options_(std::move(options)),
      benchmarks_(&benchmarks),
      entries_(benchmarks.size()),
      subject_(worker_command(options_.workers.subject), options_.workers.timeout),
      pytorch_(pytorch_command(options_), options_.workers.timeout) {}

std::vector<Check> TimedSubject::checks() {
  std::vector<Check> checks;
  for (std::size_t index = 0; index < benchmarks_->size(); ++index) {
    checks.push_back(check_of((*benchmarks_)[index]));
    checks.back().run = [this, index](Session& session) { verify(index, session); };
  }
  return checks;
}

Timer& TimedSubject::timer_for(std::string_view side) {
  return runs_in_python(side) ? pytorch_ : subject_;
}

Json TimedSubject::workload_of(const Benchmark& benchmark) const {
  Json workload = benchmark.workload();
  workload["aten"] = options_.aten_peer.string();
  workload["cudnn_autotune"] = options_.cudnn_autotune;
  workload["peak_memory"] = benchmark.reports_memory;
  workload["heavy"] = benchmark.heavy;
  return workload;
}

void TimedSubject::verify(std::size_t index, Session& session) {
  const Benchmark& benchmark = (*benchmarks_)[index];
  Entry entry{&benchmark, benchmark.bytes, benchmark.flops, {{kSubject}}};
  try {
    if (is_random(benchmark)) {
      if (!draws_well(benchmark, session)) {
        return;
      }
    } else if (benchmark.test) {
      const std::optional<Outcome> outcome = judge_call(*benchmark.test, session);
      if (!outcome) {
        return;
      }
      entry.bytes = bytes_of(*benchmark.test, *outcome);
      entry.flops = flops_of(*benchmark.test, *outcome);
    }
    if (benchmark.measure) {
      measure_whole_run(benchmark);
    } else {
      entry.sides = agreeing_sides(benchmark, session);
    }
  } catch (const SideProblem& problem) {
    record_problem(session, benchmark, problem.status, problem.what());
    return;
  } catch (const Error& error) {
    throw Error("{}: {}", benchmark.name, error.what());
  }
  if (!benchmark.test || is_random(benchmark)) {
    session.record(dtype_of(benchmark), {.direction = direction_of(benchmark)});
  }
  entries_[index] = std::move(entry);
}

std::vector<SideRecord> TimedSubject::agreeing_sides(const Benchmark& benchmark, Session& session) {
  const std::scoped_lock lock(timers_mutex_);
  const double digest = digest_of(benchmark, kSubject);
  std::vector<SideRecord> sides = {{kSubject}};
  for (const std::string& side : benchmark.peers) {
    if (!has_side(side)) {
      continue;
    }
    double peers_digest = 0;
    try {
      peers_digest = digest_of(benchmark, side);
    } catch (const SideProblem& problem) {
      if (problem.status != Status::unsupported) {
        note_absent_peer(session, benchmark, side, problem.what());
      }
      continue;
    }
    const std::string mismatch = fmt::format(
        "its result sums up to {:.6g} and the subject's to {:.6g}", peers_digest, digest);
    if (is_random(benchmark) || agree(benchmark, digest, peers_digest)) {
      sides.push_back({side});
    } else if (benchmark.test) {
      // The subject has already been found right.
      note_absent_peer(session, benchmark, side, mismatch);
    } else {
      throw SideProblem(Status::fail, fmt::format("the peer {} disagrees: {}", side, mismatch));
    }
  }
  return sides;
}

bool TimedSubject::has_side(const std::string& side) const {
  const SubjectOptions& subject = options_.workers.subject;
  if (runs_in_python(side)) {
    return options_.with_peers && subject.device.type != DeviceType::sim;
  }
  const bool is_own_library = !options_.aten_peer.empty();
  return options_.with_peers && (side != kAtenSide || is_own_library) &&
         (side != kRawSide || !subject.raw);
}

double TimedSubject::digest_of(const Benchmark& benchmark, const std::string& side) {
  Timer& timer = timer_for(side);
  if (runs_in_python(side) && pytorch_version_.empty()) {
    try {
      if (pytorch_absence_.empty()) {
        pytorch_version_ = timer.description().at("torch");
      }
    } catch (const Error& error) {
      const std::string_view message = error.what();
      pytorch_absence_ = message.substr(message.rfind('\n') + 1);
    }
    if (pytorch_version_.empty()) {
      throw SideProblem(Status::skip, "it cannot start: " + pytorch_absence_);
    }
  }
  timer.load(workload_of(benchmark));
  return timer.digest(side);
}

}  // namespace assay::perf
