#pragma once

#include <list>
#include <mutex>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "cli/nightly/plan.hpp"
#include "cli/run/completion.hpp"
#include "reports/store/run_files.hpp"

namespace assay::cli::nightly {

/// The results of the stages that run the subject with the same switches.
struct Book {
  reports::Run run;
  std::string switches;
  /// Only for the raw pass: what its cases gave with the workarounds on.
  Results baseline;
  Ledger ledger;
  Completion completion;
};

inline constexpr const char* kOutOfTime = "the time budget ran out";

/// How far a stage came.
struct Progress {
  std::string stage;
  std::uint64_t seed = 0;
  std::size_t checks = 0;
  std::size_t finished = 0;
  std::int64_t comparisons = 0;
  double seconds = 0;
  /// `pass` once it has done all its checks, whatever they found; `skip` if it was cut short after
  /// it had done its duty, and `timeout` if before; `crash` if it could not run.
  Status status = Status::skip;
  std::string reason = "the run ended before this stage did";
};

/// All that a nightly run has found so far, and its files.
class Journal {
 public:
  /// Makes the folder.
  Journal(const CheckFlags& base, const std::vector<Stage>& stages);

  /// The book of those switches, which is opened on first use. Between stages only.
  Book& book_for(const SubjectFlags& subject);

  [[nodiscard]] const Book& plain_book() const { return books_.front(); }

  /// The results with the nightly run's rules applied, the plain pass first.
  std::vector<reports::Pass> passes();

  /// Saves all but the dashboard.
  void save();
  /// Saves unless that has just been done. From any thread.
  void save_now_and_then();
  /// Saves every file. `pinned` is the run to compare with, or null.
  void close(const reports::StoredRun* pinned);

  Json environment = {{"command", "nightly"}, {"complete", false}};
  /// One for each stage. Between stages only.
  std::vector<Progress> progress;

 private:
  void write_files(const reports::WriteOptions& options);

  Path folder_;
  bool on_cuda_;
  std::list<Book> books_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point saved_ = start_;
  std::mutex saving_;
};

}  // namespace assay::cli::nightly
