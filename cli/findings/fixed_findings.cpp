#include "cli/findings/fixed_findings.hpp"

#include <algorithm>
#include <map>

#include "harness/judge/judge.hpp"
#include "property/laws/law.hpp"

namespace assay::cli {
namespace {

constexpr std::int64_t kMostThoroughElements = 1024;

Verdicts judge_pinned(Job& job, const TypedCase& pinned) {
  const Case& test = pinned.test;
  if (const property::laws::Law* law = property::laws::find_law(pinned.check)) {
    return hold(*law, job.subject, job.reference, test);
  }
  if (pinned.want) {
    return judge(test, *pinned.want, job.subject.run(test));
  }
  if (!pinned.check.empty() || test.signature().kind != Kind::op) {
    return {};
  }
  // A bound that is too tight only keeps the finding, and a long case is costly.
  const Answer answer = job.reference.answer(
      test, input_elements(test) > kMostThoroughElements ? Effort::quick : Effort::thorough);
  return answer.rejected ? Verdicts() : judge(test, answer, job.subject.run(test));
}

Verdicts verdicts_on_pinned(Job& job, const KnownFinding& finding) {
  try {
    return finding.pinned ? judge_pinned(job, *finding.pinned) : Verdicts();
  } catch (const std::runtime_error&) {
    // The golden suite runs without a reference. Any other says itself what is wrong with it.
    return {};
  }
}

bool passes(const KnownFinding& finding, Verdicts verdicts) {
  std::erase_if(verdicts, [&](const Verdict& verdict) {
    return !finding.directions.empty() &&
           std::ranges::count(finding.directions, name_of(verdict.direction)) == 0;
  });
  return !verdicts.empty() && std::ranges::all_of(verdicts, [](const Verdict& verdict) {
    return verdict.status == Status::pass &&
           (verdict.unjudged == 0 || verdict.unjudged < verdict.elements);
  });
}

}  // namespace

bool passes_pinned_case(Job& job, const KnownFinding& finding) {
  return passes(finding, verdicts_on_pinned(job, finding));
}

void mark_fixed_findings(std::vector<KnownFinding>& findings, Jobs& jobs,
                         const std::vector<Check>& checks) {
  // The matches of one record often share its case.
  std::map<const TypedCase*, std::vector<KnownFinding*>> by_case;
  for (KnownFinding& finding : findings) {
    const auto is_about_its_ops = [&](const Check& check) {
      return std::ranges::count(finding.ops, check.topic.name) > 0;
    };
    if (finding.pinned && std::ranges::any_of(checks, is_about_its_ops)) {
      by_case[finding.pinned.get()].push_back(&finding);
    }
  }
  jobs.run_each(by_case.size(), [&](Job& job, std::size_t index) {
    const auto& sharing = std::next(by_case.begin(), static_cast<std::ptrdiff_t>(index))->second;
    const Verdicts verdicts = verdicts_on_pinned(job, *sharing.front());
    for (KnownFinding* finding : sharing) {
      finding->fixed = passes(*finding, verdicts);
    }
  });
}

}  // namespace assay::cli
