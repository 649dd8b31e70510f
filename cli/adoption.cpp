#include "cli/adoption.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/drafted_findings.hpp"
#include "cli/installation.hpp"
#include "harness/error.hpp"
#include "harness/interrupt.hpp"
#include "harness/runner.hpp"
#include "reports/stored_run.hpp"

namespace assay::cli {
namespace {

// A finding drawn from one seed alone is too narrow for the next. An op is tried with other seeds
// until so many in a row have shown nothing new.
constexpr int kQuietSeeds = 4;
constexpr int kMostOtherSeeds = 24;

template <class Predicate>
std::vector<Check> checks_where(const std::vector<Check>& checks, const Results& results,
                                Predicate is_related) {
  std::vector<ResultKey> failed;
  for (const auto& [key, result] : results) {
    if (std::ranges::any_of(result.failures, depends_on_its_case)) {
      failed.push_back(key);
    }
  }
  std::vector<Check> chosen;
  std::ranges::copy_if(checks, std::back_inserter(chosen), [&](const Check& check) {
    return std::ranges::any_of(failed, [&](const ResultKey& key) {
      return key.family == check.topic.family && key.op == check.topic.name &&
             is_related(check, key);
    });
  });
  return chosen;
}

std::vector<Check> failed_checks(const std::vector<Check>& checks, const Results& results) {
  return checks_where(checks, results, [](const Check& check, const ResultKey& key) {
    return check.name == key.check;
  });
}

/// What breaks a law mostly shows in the values too, so the laws that held are spared.
std::vector<Check> checks_for_other_seeds(const std::vector<Check>& checks,
                                          const Results& results) {
  return checks_where(checks, results, [](const Check& check, const ResultKey& key) {
    return check.endless && (!check.is_law || check.name == key.check);
  });
}

/// A result shows only the first failure of each cause. So the checks run again under the drafts,
/// until no failure is left that a wider draft would cover. Returns the ops whose drafts changed.
std::set<std::string> widen_until_covered(SuiteRun& run, std::vector<Check> checks,
                                          std::uint64_t seed, DraftedFindings& drafts) {
  const RunObserver silent{[](const ResultKey&, const Failure&) {}, [](double, const Check&) {}};
  std::set<std::string> widened;
  while (!checks.empty() && !interrupted()) {
    Settings settings = run.settings;
    settings.seed = seed;
    std::ranges::copy(drafts.findings(), std::back_inserter(settings.known));
    Ledger ledger;
    run_checks(run.jobs, checks, settings, std::nullopt, silent, ledger);
    const std::set<std::string> changed = drafts.cover(ledger.results());
    widened.insert(changed.begin(), changed.end());
    checks = changed.empty() ? std::vector<Check>() : failed_checks(checks, ledger.results());
  }
  return widened;
}

void widen_for_other_seeds(SuiteRun& run, DraftedFindings& drafts) {
  std::vector<Check> checks = checks_for_other_seeds(run.checks, run.ledger.results());
  std::map<std::string, int> last_news;
  for (int other = 1; other <= kMostOtherSeeds; ++other) {
    for (const std::string& op :
         widen_until_covered(run, checks, run.settings.seed + other, drafts)) {
      last_news[op] = other;
    }
    std::erase_if(checks, [&](const Check& check) {
      return other - last_news[std::string(check.topic.name)] >= kQuietSeeds;
    });
  }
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

void explain_inexcusable(const std::map<std::string, std::string>& causes) {
  if (causes.empty()) {
    return;
  }
  fmt::print(
      "No finding covers a crash, a hang, damaged memory or a host transfer, so these still fail.\n"
      "Until they are mended, leave their ops out in a file for --settings:\n{}",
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
  const Results& results = run.ledger.results();
  DraftedFindings drafts(run.settings.device.type);
  drafts.cover(results);
  if (const std::vector<Check> failed = failed_checks(run.checks, results); !failed.empty()) {
    fmt::print("\nTrying the failing ops again, to see how far each failure reaches\n");
    std::fflush(stdout);
    widen_until_covered(run, failed, run.settings.seed, drafts);
    widen_for_other_seeds(run, drafts);
  }
  if (interrupted()) {
    fmt::print(stderr, "assay: interrupted; {} is not written\n", flags.write_known);
    return;
  }

  Json findings = findings_in_use(flags.subject, run.settings.known);
  const std::size_t kept = findings.size();
  drafts.append_to(findings);
  if (findings.size() > kept || !holds_something(flags.write_known)) {
    save(flags.write_known, findings, run.report.folder);
  }
  fmt::print("{} holds {} new findings and {} that were in use; judge with --known {}\n",
             flags.write_known, findings.size() - kept, kept,
             reports::shell_word(flags.write_known));
  explain_inexcusable(drafts.inexcusable());
}

std::string summarize_unmet_findings(const SuiteRun& run) {
  std::vector<std::string_view> unmet;
  for (const KnownFinding& finding : run.settings.known) {
    // The golden suite reports on a pinned case that has its right values.
    if (finding.pinned && finding.pinned->want) {
      continue;
    }
    bool ran = false;
    bool met = false;
    for (const auto& [key, result] : run.ledger.results()) {
      ran = ran || (result.cases > 0 && concerns(finding, key));
      // A narrow finding is not met under every seed, so any of its op's findings counts.
      met = met || (result.known_cases > 0 && is_among(key.op, finding.ops));
    }
    if (ran && !met) {
      unmet.push_back(finding.id);
    }
  }
  return unmet.empty() ? ""
                       : fmt::format("known findings that nothing met, perhaps mended: {}\n",
                                     fmt::join(unmet, ", "));
}

}  // namespace assay::cli
