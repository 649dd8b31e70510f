#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/judge/severity.hpp"
#include "harness/judge/verdict.hpp"
#include "harness/support/files.hpp"
#include "reports/speed/timings.hpp"

// A run as its folder has it. docs/formats.md explains the keys; one that the file lacks is empty
// or zero here. All text is valid UTF-8.
namespace assay::reports {

inline constexpr std::string_view kResultsFile = "results.json";
inline constexpr int kResultsFormat = 1;

struct StoredFailure {
  harness::Status status = harness::Status::fail;
  std::string cause;
  /// Has the first wrong element, with what was got and what was wanted.
  std::string message;
  std::int64_t count = 1;
  /// "t[2,17]  dim=0".
  std::string arguments;
  /// A line for each tensor, such as "t = [1, 2.5]". Long ones are cut short.
  std::vector<std::string> inputs;
  std::vector<std::string> regimes;
  /// Relative to the run's folder.
  std::string case_file;
  /// The command, to be run from the run's folder.
  std::string replay;
  /// The case as a Python program. Only a run's first 500 failures have this and `inputs`.
  std::string snippet;
  /// In a file without it, `crash` or `wrong`, as the status and the cause tell.
  harness::Severity severity = harness::Severity::wrong;
  /// The id of the recorded fault of libtorch that it matches, if any.
  std::string inherited;
  /// Without the members that only grading needs. Empty in a file without them.
  std::vector<harness::Symptom> symptoms;
  /// Lines such as "module: encoder.norm", for a kernel or a watched op.
  std::vector<std::string> facts;
  /// Where the errors lie: a digit for each block of the output, row by row.
  std::vector<std::string> picture;
};

struct StoredResult {
  std::string suite;
  std::string family;
  std::string op;
  std::string check;
  std::string dtype;
  std::string device;
  std::string direction;
  /// Such as "--raw". Empty in the plain pass.
  std::string switches;

  harness::Status status = harness::Status::skip;
  bool unfinished = false;
  std::int64_t cases = 0;
  std::int64_t known_cases = 0;
  std::int64_t not_run = 0;
  std::int64_t rejected = 0;
  std::int64_t elements = 0;
  std::int64_t unjudged = 0;
  std::optional<double> worst_ratio;
  /// Empty: not observed, or on the CPU.
  std::optional<std::int64_t> transfers;
  std::string reason;
  std::vector<std::string> known;
  std::vector<std::string> notes;
  std::map<std::string, double> measured;
  std::map<std::string, std::vector<double>> series;
  /// May be empty although the status is a failure, in a file that was typed.
  std::vector<StoredFailure> failures;
  /// By the finding's id. Only one result of an op has each finding's example.
  std::map<std::string, StoredFailure> known_examples;
};

/// A known finding that applied to the run, whether or not a case met it.
struct StoredFinding {
  std::string id;
  std::string reason;
  std::vector<std::string> ops;
};

struct StoredRun {
  harness::Path folder;
  /// Always an object, but with any keys of any type. The members below are taken from it.
  harness::Json environment;
  /// "check", "mutate", "nightly" or "bench". Guessed from the results if the file does not say.
  std::string command;
  /// "cpu", "cuda:1"... That of the first result if the environment has none.
  std::string device;
  /// "2026-12-25T17:13:06Z".
  std::string started;
  /// False after Ctrl-C, a kill or an error.
  bool complete = true;
  /// The least severity that fails the run.
  harness::Severity fail_on = harness::Severity::edge;
  std::vector<StoredFinding> findings;
  /// In the file's order.
  std::vector<StoredResult> results;
  std::optional<Timings> timings;

  /// The greatest status of the results, which is `skip` if there are none.
  [[nodiscard]] harness::Status worst() const;
  /// Whether a failure reaches `fail_on`.
  [[nodiscard]] bool fails() const;
  /// A value of the environment as text. Empty if it has none.
  [[nodiscard]] std::string recorded(std::string_view key) const;
  /// "torch 2.11.0, libtorch 2.11.0": a worker's own version, then those of what it uses.
  [[nodiscard]] std::string versions() const;
  /// The subject's conventions, and what the run left out for its sake.
  [[nodiscard]] std::vector<std::string> remarks() const;
  /// The failure's replay command for the current directory. Empty if it has none.
  [[nodiscard]] std::string replay_command(const StoredFailure& failure) const;
};

/// Reads a run's folder, which may also be named by its results.json. Throws an Error that names
/// the file if that is missing, damaged or of a newer format. From any thread.
StoredRun read_run(const harness::Path& path);

/// The same without `results` and `timings`, in less than half the time.
StoredRun read_run_heading(const harness::Path& path);

/// "cuda" for "cuda:1". Runs can be compared if this is the same.
std::string_view device_type_of(std::string_view device);

/// "softmax  f32 forward  golden values --raw".
std::string label_of(const StoredResult& result);

/// Its failures, or one that stands for them if the file gives only the status.
std::vector<StoredFailure> failures_in(const StoredResult& result);

/// Whether it has a failure of this severity or a worse one.
bool fails_at(const StoredResult& result, harness::Severity gate);

/// Why it did not pass: the worst failure's message, the known findings or the reason for a skip.
std::string explanation_of(const StoredResult& result);

/// Several lines: what failed, the arguments, the message, the severity and how to replay it.
std::string describe_failure(const StoredRun& run, const StoredResult& result,
                             const StoredFailure& failure);

}  // namespace assay::reports
