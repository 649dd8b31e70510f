#include "cli/commands/replay.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/run/snippets.hpp"
#include "harness/judge/grading.hpp"
#include "harness/judge/judge.hpp"
#include "harness/judge/residency.hpp"
#include "harness/run/fault_models.hpp"
#include "harness/support/error.hpp"
#include "property/laws/law.hpp"
#include "reports/store/run.hpp"

namespace assay::cli {
namespace {

Verdicts hold_to_law(Job& job, const std::string& name, const Case& test) {
  const property::laws::Law* law = property::laws::find_law(name);
  if (law == nullptr) {
    throw Error("check: no law is named '{}'", name);
  }
  Verdicts verdicts = hold(*law, job.subject, job.reference, test);
  if (verdicts.empty()) {
    throw Error("check: the law {} says nothing about this call of {}", name, test.op);
  }
  return verdicts;
}

Answer answer_to_valid_call(Reference& reference, const Case& test, Effort effort) {
  const Signature& op = test.signature();
  if (!op.supports(test.dtype())) {
    throw Error("args.{}: {} does not take {}", op.dtype_param, op.name, name_of(test.dtype()));
  }
  Answer answer = reference.answer(test, effort);
  if (answer.rejected) {
    throw Error("this is no valid call of {}: {}", test.op, *answer.rejected);
  }
  return answer;
}

/// When a call is refused or a wanted output is missing, the file may be what is wrong.
void require_wanted_outputs(Reference& reference, const Case& test, const TypedWant& want,
                            const Outcome& outcome) {
  const auto was_given = [&](const auto& entry) { return outcome.find(entry.first) != nullptr; };
  const bool subject_answered = !outcome.problem || outcome.problem->status == Status::fail;
  if (subject_answered && test.signature().kind == Kind::op &&
      !std::ranges::all_of(want.values, was_given)) {
    const Answer answer = answer_to_valid_call(reference, test, Effort::quick);
    for (const auto& [name, values] : want.values) {
      if (std::ranges::count(answer.outputs, name, &Expected::name) == 0) {
        throw Error("want.{}: is no output of this call", name);
      }
    }
  }
}

Verdicts judge_typed(Job& job, const TypedCase& typed, FindingLists findings) {
  const Case& test = typed.test;
  if (!typed.check.empty()) {
    return hold_to_law(job, typed.check, test);
  }
  std::optional<Answer> answer;
  if (!typed.want) {
    if (test.signature().kind == Kind::random) {
      throw Error("want: is needed, because {} is random and has no reference", test.op);
    }
    answer = answer_to_valid_call(job.reference, test, Effort::thorough);
  }
  const Outcome outcome = job.subject.run(test);
  if (typed.want) {
    require_wanted_outputs(job.reference, test, *typed.want, outcome);
  }
  Verdicts verdicts =
      typed.want ? judge(test, *typed.want, outcome) : judge(test, answer.value(), outcome);
  mark_models(findings, job.reference, test, outcome, verdicts);
  return verdicts;
}

std::string details(const TypedCase& typed, const Verdict& verdict,
                    const std::vector<KnownFinding>& findings) {
  if (verdict.status == Status::pass) {
    const std::string unjudged = fmt::format(", {} of them unjudged", verdict.unjudged);
    return fmt::format("{} elements{}; the worst error is {:.2f} of its bound", verdict.elements,
                       verdict.unjudged > 0 ? unjudged : "", verdict.worst_ratio);
  }
  std::string text = reports::led_by_damage(verdict.message, verdict.symptoms);
  const bool wants_exactly = typed.want && typed.want->rtol == 0 && typed.want->atol == 0;
  if (wants_exactly && is_float(typed.test.dtype()) && verdict.cause.ends_with(" values")) {
    text += "\n`want` is exact without `rtol` or `atol`; leave it out to ask the reference";
  }
  const KnownFinding* known = match(findings, verdict, typed.test, typed.check).whole();
  if (is_excusable(verdict) && known != nullptr) {
    text += fmt::format("\nwithin the known finding {}: {}", known->id, known->reason);
  }
  return text;
}

/// The line with the severity of a failed verdict. Empty for any other.
std::string grade_of(const TypedCase& typed, const Verdict& verdict,
                     const std::vector<KnownFinding>& faults) {
  if (!is_failure(verdict.status)) {
    return "";
  }
  const KnownFinding* fault = match(faults, verdict, typed.test, typed.check).whole();
  return reports::indented(reports::describe_grade(severity_of(verdict, &typed.test),
                                                   fault == nullptr ? "" : fault->id));
}

/// The snippet in Markdown's fences, as a bug report takes it.
std::string bug_report(const TypedCase& typed, const Verdicts& verdicts, const reports::Run& run) {
  std::string remark;
  for (const Verdict& verdict : verdicts) {
    remark += is_failure(verdict.status) ? verdict.message + '\n' : "";
  }
  return fmt::format("\n```python\n{}```\n\n",
                     run.snippet(typed.test, remark.empty() ? typed.about : remark));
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

  flags.subject.require_subject();
  Jobs jobs(flags.subject.job_options(), 1);
  const std::vector<KnownFinding> known = flags.subject.known_findings(jobs.first().subject);
  const std::vector<KnownFinding> inherited = flags.subject.inherited_faults(jobs.first().subject);
  jobs.follow_conventions();
  const reports::Run run = reported_run(flags.subject);
  bool any_failed = false;
  bool all_ran = true;
  for (const auto& [file, typed] : cases) {
    fmt::print("{}\n", file.string());
    Verdicts verdicts;
    try {
      verdicts = judge_typed(jobs.first(), typed, {known, inherited});
      if (verdicts.empty()) {
        throw Error("want: names no output, so nothing was compared");
      }
    } catch (const std::runtime_error& error) {
      std::fflush(stdout);
      fmt::print(stderr, "assay: {}: {}\n", file.string(), error.what());
      all_ran = false;
    }
    for (const Verdict& verdict : verdicts) {
      fmt::print("{}{}{}",
                 reports::describe_case(verdict.status, typed.test, flags.subject.device,
                                        verdict.direction),
                 reports::indented(details(typed, verdict, known)),
                 grade_of(typed, verdict, inherited));
      any_failed = any_failed || (is_failure(verdict.status) &&
                                  severity_of(verdict, &typed.test) >= flags.fail_on);
      all_ran = all_ran && was_run(verdict.status);
    }
    if (first_failure(verdicts) != nullptr || (cases.size() == 1 && !verdicts.empty())) {
      fmt::print("{}", bug_report(typed, verdicts, run));
    }
  }
  if (any_failed) {
    return Exit::failed;
  }
  if (all_ran && flags.subject.is_op_library() && !flags.subject.raw) {
    fmt::print(
        "This was Assay's op library, with its workarounds. --raw judges libtorch itself.\n");
  }
  return all_ran ? Exit::held : Exit::could_not_run;
}

}  // namespace assay::cli
