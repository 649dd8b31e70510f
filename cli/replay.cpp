#include "cli/replay.hpp"

#include <algorithm>

#include "harness/error.hpp"
#include "harness/judge.hpp"
#include "property/laws/law.hpp"
#include "reports/run.hpp"

namespace assay::cli {
namespace {

Verdicts hold_to_law(Job& job, const property::laws::Law& law, const Case& test) {
  Verdicts verdicts = hold(law, job.subject, job.reference, test);
  if (verdicts.empty()) {
    throw Error("check: the law {} says nothing about this call of {}", law.name, test.op);
  }
  return verdicts;
}

Verdicts judge_typed(Job& job, const TypedCase& typed) {
  const Case& test = typed.test;
  if (const property::laws::Law* law = property::laws::find_law(typed.check)) {
    return hold_to_law(job, *law, test);
  }
  if (typed.want) {
    return judge(test, *typed.want, job.subject.run(test));
  }
  const Answer answer = job.reference.answer(test, Effort::thorough);
  if (answer.rejected) {
    throw Error("args: this is no valid call of {}: {}", test.op, *answer.rejected);
  }
  return judge(test, answer, job.subject.run(test));
}

std::string details(const Verdict& verdict, const KnownFinding* known) {
  if (verdict.status == Status::pass) {
    const std::string unjudged = fmt::format(", {} of them unjudged", verdict.unjudged);
    return fmt::format("{} elements{}; the worst error is {:.2f} of its bound", verdict.elements,
                       verdict.unjudged > 0 ? unjudged : "", verdict.worst_ratio);
  }
  if (verdict.status == Status::fail && known != nullptr) {
    return fmt::format("{}\nwithin the known finding {}: {}", verdict.message, known->id,
                       known->reason);
  }
  return verdict.message;
}

}  // namespace

Exit replay(const ReplayFlags& flags) {
  // Every file is read first, so that a damaged one is refused before anything runs.
  std::vector<std::pair<Path, TypedCase>> cases;
  for (const std::string& name : flags.files) {
    for (const Path& file : files_in(name, ".json")) {
      for (TypedCase& typed : read_case_file(file)) {
        cases.emplace_back(file, std::move(typed));
      }
    }
  }
  if (cases.empty()) {
    throw Error("there are no cases in {}", fmt::join(flags.files, ", "));
  }

  Jobs jobs(flags.subject.job_options(), 1);
  const std::vector<KnownFinding> known = flags.subject.known_findings(jobs.first().subject);
  bool any_failed = false;
  bool all_ran = true;
  for (const auto& [file, typed] : cases) {
    fmt::print("{}\n", file.string());
    Verdicts verdicts;
    try {
      verdicts = judge_typed(jobs.first(), typed);
    } catch (const std::runtime_error& error) {
      std::fflush(stdout);
      fmt::print(stderr, "assay: {}: {}\n", file.string(), error.what());
      all_ran = false;
    }
    for (const Verdict& verdict : verdicts) {
      const KnownFinding* finding = find_covering(known, typed.test, verdict.direction);
      fmt::print("{}{}",
                 reports::describe_case(verdict.status, typed.test, flags.subject.device,
                                        verdict.direction),
                 reports::indented(details(verdict, finding)));
      any_failed = any_failed || is_failure(verdict.status);
      all_ran = all_ran && was_run(verdict.status);
    }
  }
  if (any_failed) {
    return Exit::failed;
  }
  return all_ran ? Exit::held : Exit::could_not_run;
}

}  // namespace assay::cli
