#include "cli/findings/write_known.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "cli/findings/drafted_findings.hpp"
#include "cli/findings/fixed_findings.hpp"
#include "cli/installation.hpp"
#include "harness/judge/residency.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/run/runner.hpp"
#include "harness/support/error.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::cli {
namespace {

using Names = std::set<std::string>;

// A finding drawn from one seed alone is too narrow for the next. An op is tried with other seeds
// until so many in a row have shown nothing new, and none of its causes is rare.
constexpr int kQuietSeeds = 20;
constexpr int kMostOtherSeeds = 80;
constexpr int kMostRepeats = 32;

/// A recorded failure stands for all of its cause, and has the symptoms of them all.
Verdict verdict_of(const ResultKey& key, const Failure& failure) {
  Verdict verdict{key.direction, failure.status, failure.cause, failure.message};
  verdict.symptoms = failure.symptoms;
  return verdict;
}

/// Whether some of the failures that it stands for may be covered.
bool may_be_covered(const Failure& failure) {
  return is_excusable({.status = failure.status, .cause = failure.cause});
}

/// Either the laws or the other checks, as far as they may show more of the run's failures.
std::vector<Check> checks_to_try(const SuiteRun& run, bool laws) {
  std::set<std::pair<std::string, std::string>> failed;
  Names ops;
  for (const auto& [key, result] : run.ledger.results()) {
    for (const Failure& failure : result.failures) {
      if (may_be_covered(failure)) {
        ops.insert(key.op);
      }
      if (may_be_covered(failure) && failure.test) {
        failed.emplace(key.op, key.check);
      }
    }
  }
  std::vector<Check> chosen;
  std::ranges::copy_if(run.checks, std::back_inserter(chosen), [&](const Check& check) {
    const std::string op(check.topic.name);
    return check.is_law == laws &&
           (failed.contains({op, check.name}) || (!laws && check.endless && ops.contains(op)));
  });
  return chosen;
}

/// Runs checks under the drafts, and draws those anew from what it sees.
class Trials {
 public:
  Trials(SuiteRun& run, DraftedFindings& drafts) : run_(&run), drafts_(&drafts) {}

  void widen(const std::vector<Check>& checks) {
    const Names failing = try_seed(checks, 0, /*keep_all=*/true);
    std::vector<Check> seeded = checks;
    // A law that held this time had failed by a call that has its finding now.
    std::erase_if(seeded, [&](const Check& check) {
      return !check.endless || (check.is_law && !is_about(check, failing));
    });
    try_other_seeds(seeded);
    for (const std::string& op : std::exchange(seen_ops_, {})) {
      drafts_->redraw(op);
    }
    // A sweep shows one uncovered element at a time.
    std::vector<Check> unseeded = checks;
    std::erase_if(unseeded, [](const Check& check) { return check.endless; });
    for (int repeat = 0; repeat < kMostRepeats && !unseeded.empty(); ++repeat) {
      const Names news = try_seed(unseeded, 0, /*keep_all=*/false);
      std::erase_if(unseeded, [&](const Check& check) { return !is_about(check, news); });
    }
  }

 private:
  static bool is_about(const Check& check, const Names& ops) {
    return ops.contains(std::string(check.topic.name));
  }

  void try_other_seeds(std::vector<Check> checks) {
    std::map<std::string, int> last_news;
    for (int other = 1; other <= kMostOtherSeeds && !checks.empty(); ++other) {
      for (const std::string& op : try_seed(checks, other, /*keep_all=*/true)) {
        last_news[op] = other;
      }
      std::erase_if(checks, [&](const Check& check) {
        const std::string op(check.topic.name);
        return other - last_news[op] >= kQuietSeeds && !drafts_->has_rare_cause(op);
      });
    }
  }

  /// Returns the ops with a failure that no draft covered. Without `keep_all`, only such failures
  /// are added, because the other cases have been seen before.
  Names try_seed(const std::vector<Check>& checks, int other, bool keep_all) {
    Names news;
    if (checks.empty() || interrupted()) {
      return news;
    }
    Settings settings = run_->settings;
    settings.seed += other;
    settings.shrink = false;
    settings.known = drafts_->all();
    settings.inherited.clear();
    std::mutex mutex;
    const auto on_verdict = [&](const Observation& seen) {
      const bool is_news = !seen.uncovered.empty() && is_excusable(*seen.verdict);
      const std::string& op = seen.test == nullptr ? seen.key->op : seen.test->op;
      const std::scoped_lock lock(mutex);
      if (is_news || keep_all) {
        drafts_->add(*seen.key, seen.check, *seen.verdict, seen.test);
        seen_ops_.insert(op);
      }
      if (is_news) {
        news.insert(op);
      }
    };
    const RunObserver observer{.on_failure = [](const ResultKey&, const Failure&) {},
                               .on_progress = [](double, const Check&) {},
                               .on_verdict = on_verdict};
    Ledger ledger;
    run_checks(run_->jobs, checks, settings, std::nullopt, observer, ledger);
    for (const std::string& op : news) {
      drafts_->redraw(op);
    }
    return news;
  }

  SuiteRun* run_;
  DraftedFindings* drafts_;
  Names seen_ops_;
};

/// The failures without a case, which are not run again, and the shrunk cases, which are not drawn
/// again.
void add_recorded_failures(const Results& results, DraftedFindings& drafts) {
  Names ops;
  for (const auto& [key, result] : results) {
    for (const Failure& failure : result.failures) {
      Verdict verdict = verdict_of(key, failure);
      if (failure.test) {
        // The other causes may be those of other cases.
        std::erase_if(verdict.symptoms, [&](const Symptom& symptom) {
          return !failure.cause.starts_with(symptom.cause);
        });
      }
      if (!failure.test || failure.law.empty()) {
        drafts.add(key, /*check=*/nullptr, verdict, failure.test ? &*failure.test : nullptr);
        ops.insert(key.op);
      }
    }
  }
  for (const std::string& op : ops) {
    drafts.redraw(op);
  }
}

/// The values come first: a law that fails only because of a known wrong call needs no finding.
std::vector<KnownFinding> draft_findings(SuiteRun& run) {
  // Only a finding that names its subject may name that subject's own devices.
  const std::string subject = run.settings.device.type == DeviceType::other
                                  ? run.jobs.first().subject.description().name
                                  : "";
  DraftedFindings values(run.settings.device, subject, run.settings.known);
  add_recorded_failures(run.ledger.results(), values);
  Trials(run, values).widen(checks_to_try(run, /*laws=*/false));
  DraftedFindings laws(run.settings.device, subject, values.all());
  Trials(run, laws).widen(checks_to_try(run, /*laws=*/true));

  std::vector<KnownFinding> drafts = values.drafts();
  std::ranges::move(laws.drafts(), std::back_inserter(drafts));
  std::ranges::stable_sort(drafts, {}, &KnownFinding::ops);
  // A case that does not fail on its own would end its finding in the next run.
  run.jobs.run_each(drafts.size(), [&](Job& job, std::size_t index) {
    if (passes_pinned_case(job, drafts[index])) {
      drafts[index].pinned.reset();
    }
  });
  return drafts;
}

/// The user's findings, all of them, or else those of Assay's own that apply to this run.
Json findings_in_use(const SubjectFlags& flags, const std::vector<KnownFinding>& applying) {
  const std::vector<std::string> own = {installation::cases_folder() / "known"};
  Json kept = Json::array();
  for (const std::string& path : flags.known.empty() ? own : flags.known) {
    for (const Path& file : files_in(path, ".json")) {
      read_json_file(file, [&](const Field& document) {
        for (const Field& finding : document["findings"].items()) {
          if (!flags.known.empty() ||
              std::ranges::count(applying, finding["id"].text(), &KnownFinding::id) > 0) {
            kept.push_back(finding.json());
          }
        }
      });
    }
  }
  return kept;
}

bool holds_something(const Path& file) {
  return exists(file) && !(is_regular_file(file) && is_empty(file));
}

void save(const Path& file, const Json& findings, const Path& run_folder) {
  if (holds_something(file)) {
    // Its comments and its layout are not in the new one.
    const Path copy = run_folder / "known-before.json";
    write_file(copy, read_file(file));
    fmt::print("{} as it was is kept as {}\n", file.string(), copy.string());
  }
  // Through a link, so that the file behind it is the one that changes.
  write_file(weakly_canonical(file),
             format_json({{"format", kKnownFormat}, {"findings", findings}}));
}

void explain_inexcusable(const Results& results) {
  std::map<std::string, std::string> causes;
  for (const auto& [key, result] : results) {
    for (const Failure& failure : result.failures) {
      for (const Symptom& symptom : failure.symptoms) {
        if (!is_excusable({.status = failure.status, .cause = symptom.cause})) {
          causes.emplace(key.op, symptom.cause);
        }
      }
    }
  }
  if (causes.empty()) {
    return;
  }
  fmt::print(
      "No finding covers a crash, a hang, damaged memory or a host transfer, so these still fail.\n"
      "Until they are fixed, leave their ops out in a file for --settings:\n{}",
      format_json({{"format", 1}, {"leave_out", causes}}));
}

bool is_among(std::string_view name, const std::vector<std::string>& names) {
  return names.empty() || std::ranges::count(names, name) > 0;
}

bool concerns(const KnownFinding& finding, const ResultKey& key) {
  return is_among(key.op, finding.ops) && is_among(key.check, finding.checks) &&
         is_among(name_of(key.direction), finding.directions) &&
         (finding.dtypes.empty() || std::ranges::count(finding.dtypes, key.dtype) > 0);
}

}  // namespace

void require_free_for_findings(const CheckFlags& flags) {
  const Path file = flags.write_known;
  if (!file.has_filename() || (exists(file) && !is_regular_file(file))) {
    throw Error("--write-known: expected the name of a plain file but received {}", file.string());
  }
  if (file.filename() == reports::kResultsFile || file.filename() == reports::kTimingsFile) {
    throw Error("--write-known: {} is the name of a run's own file", file.filename().string());
  }
  const auto is_same = [&](const Path& known) { return exists(known) && equivalent(known, file); };
  if (holds_something(file) && std::ranges::none_of(flags.subject.known, is_same)) {
    throw Error("--write-known: {0} exists; remove it, or pass --known {0} too to add to it",
                reports::shell_word(file));
  }
}

void write_known_findings(const CheckFlags& flags, SuiteRun& run) {
  if (!checks_to_try(run, /*laws=*/false).empty() || !checks_to_try(run, /*laws=*/true).empty()) {
    fmt::print("\nTrying the failing ops again, to see how far each failure reaches\n");
    std::fflush(stdout);
  }
  const std::vector<KnownFinding> drafts = draft_findings(run);
  if (interrupted()) {
    fmt::print(stderr, "assay: interrupted; {} is not written\n", flags.write_known);
    return;
  }

  Json findings = findings_in_use(flags.subject, run.settings.known);
  const std::size_t kept = findings.size();
  for (const KnownFinding& draft : drafts) {
    append_draft(findings, draft);
  }
  if (findings.size() > kept || !holds_something(flags.write_known)) {
    save(flags.write_known, findings, run.report.folder);
  }
  fmt::print("{} holds {} new findings and {} that were in use; judge with --known {}\n",
             flags.write_known, findings.size() - kept, kept,
             reports::shell_word(flags.write_known));
  explain_inexcusable(run.ledger.results());
}

std::string summarize_unmet_findings(const SuiteRun& run) {
  std::set<std::string_view> fixed;
  std::set<std::string_view> unmet;
  // The matches of one record share its id.
  std::set<std::string_view> alive;
  std::set<std::string_view> unbounded;
  for (const KnownFinding& finding : run.settings.known) {
    bool ran = false;
    bool op_met = false;
    bool met = false;
    for (const auto& [key, result] : run.ledger.results()) {
      ran = ran || (result.cases > 0 && concerns(finding, key));
      // A narrow finding is not met under every seed, so any of its op's findings counts.
      op_met = op_met || (result.known_cases > 0 && is_among(key.op, finding.ops));
      met = met || result.known.contains(finding.id);
    }
    if (op_met || finding.pinned || finding.is_dangerous()) {
      alive.insert(finding.id);
    }
    if (finding.fixed) {
      fixed.insert(finding.id);
    } else if (ran && !op_met) {
      unmet.insert(finding.id);
    } else if (met && finding.causes.empty()) {
      unbounded.insert(finding.id);
    }
  }
  // A run with a few cases of each op misses many a finding.
  std::erase_if(unmet, [&](std::string_view id) {
    return alive.contains(id) || run.settings.subject.cases_per_op;
  });
  const auto line = [](std::string_view text, const std::set<std::string_view>& ids) {
    return ids.empty() ? "" : fmt::format("known findings {}: {}\n", text, fmt::join(ids, ", "));
  };
  return line("that are fixed, since their case passes, and excuse nothing", fixed) +
         line("that nothing met, perhaps fixed", unmet) +
         line("without `causes`, which may hide new faults; --write-known writes narrow ones",
              unbounded);
}

}  // namespace assay::cli
