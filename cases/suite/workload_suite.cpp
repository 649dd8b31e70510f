#include "cases/suite/workload_suite.hpp"

#include <algorithm>
#include <map>

#include "harness/case/case_file.hpp"
#include "harness/judge/judge.hpp"
#include "harness/support/error.hpp"

namespace assay::cases {
namespace {

using namespace harness;

void judge_by_reference(Session& session, const Case& test) {
  if (const auto lack = session.settings().subject.lack_for(test)) {
    session.record(test, {test.direction(), Status::unsupported, "", *lack});
    return;
  }
  const Answer answer = session.reference().answer(test, Effort::quick);
  if (answer.rejected) {
    session.record(test, {test.direction(), Status::skip, "", *answer.rejected});
    return;
  }
  const Outcome outcome = session.subject().run(test);
  Verdicts verdicts = judge(test, answer, outcome);
  if (first_failure(verdicts) != nullptr && !outcome.problem) {
    verdicts = judge(test, session.reference().answer(test, affordable_effort(test)), outcome);
    session.examine(test, outcome, verdicts);
  }
  session.record(test, verdicts);
}

void run_workload(Session& session, const std::vector<CaseEntry>& entries) {
  for (const CaseEntry& entry : entries) {
    if (session.should_stop()) {
      return;
    }
    const Case test = entry.read().test;
    try {
      if (session.wants(test.dtype())) {
        judge_by_reference(session, test);
      }
    } catch (const ReferenceFailure& failure) {
      session.record(test.dtype(), {test.direction(), failure.status, "reference", failure.what()});
    }
  }
}

}  // namespace

std::vector<Check> workload_checks(const std::vector<std::string>& paths,
                                   const std::vector<const Signature*>& ops) {
  // A model's tensors would not all fit in memory, so each case is filled again when it is run.
  std::map<std::string, std::vector<CaseEntry>, std::less<>> entries;
  for (const std::string& path : paths) {
    for (const Path& file : files_in(path, ".json")) {
      for_each_case(file, [&](const CaseEntry& entry) {
        const TypedCase typed = entry.read();
        if (typed.want || !typed.check.empty() || typed.test.signature().kind != Kind::op) {
          throw Error("the case of {} is not one for the reference; give it to assay replay",
                      typed.test.op);
        }
        entries[typed.test.op].push_back(entry);
      });
    }
  }
  std::vector<Check> checks;
  for (const Signature* op : ops) {
    if (const auto own = entries.find(op->name); own != entries.end()) {
      checks.push_back({"workload", "values", op,
                        [cases = own->second](Session& session) { run_workload(session, cases); }});
    }
  }
  return checks;
}

}  // namespace assay::cases
