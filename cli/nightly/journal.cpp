#include "cli/nightly/journal.hpp"

#include <algorithm>

#include "cli/nightly/regressions.hpp"
#include "cli/nightly/stage_results.hpp"
#include "cli/run/snippets.hpp"

namespace assay::cli::nightly {
namespace {

constexpr Seconds kSavingInterval{5};

std::string switches_of(const SubjectFlags& subject) {
  if (subject.raw) {
    return "--raw";
  }
  return subject.attention.empty() ? "" : "--attention " + subject.attention;
}

/// So that a reader of junit.xml alone sees a stage that did not finish.
void add_unfinished(Results& results, const Progress& progress) {
  if (progress.status == Status::pass) {
    return;
  }
  Result& result =
      results[{"nightly", "stages", progress.stage, "finished", DType::f32, Direction::forward}];
  result.status = progress.status;
  result.reason = progress.reason;
  result.unfinished = true;
  if (is_failure(progress.status)) {
    result.failures.push_back({progress.status,
                               progress.status == Status::timeout ? "starved" : "could not run",
                               progress.reason});
  }
}

Json progress_to_json(const Progress& progress) {
  Json json = {{"name", progress.stage},
               {"seed", progress.seed},
               {"checks", progress.checks},
               {"finished", progress.finished},
               {"comparisons", progress.comparisons},
               {"seconds", progress.seconds}};
  if (is_failure(progress.status)) {
    json["error"] = progress.reason;
  }
  if (progress.status == Status::skip || progress.status == Status::timeout) {
    json["cut_short"] = progress.status == Status::skip ? progress.reason : kOutOfTime;
  }
  return json;
}

}  // namespace

Journal::Journal(const CheckFlags& base, const std::vector<Stage>& stages)
    : folder_(base.out), on_cuda_(parse_device(base.subject.device).type == DeviceType::cuda) {
  reports::prepare_folder(folder_);
  book_for(base.subject);
  environment["device"] = base.subject.device;
  for (const Stage& stage : stages) {
    progress.push_back({stage.name, stage.flags.seed});
  }
}

Book& Journal::book_for(const SubjectFlags& subject) {
  const std::string switches = switches_of(subject);
  if (const auto open = std::ranges::find(books_, switches, &Book::switches);
      open != books_.end()) {
    return *open;
  }
  Book& book = books_.emplace_back();
  book.run = reported_run(subject, folder_);
  book.switches = switches;
  if (subject.raw) {
    book.baseline = books_.front().ledger.snapshot();
  }
  return book;
}

std::vector<reports::Pass> Journal::passes() {
  std::vector<reports::Pass> passes;
  for (Book& book : books_) {
    Results results = book.completion.results_in(book.ledger);
    excuse_worked_around(results, book.baseline);
    if (on_cuda_) {
      require_gpu(results);
    }
    passes.push_back({book.run, std::move(results), book.switches});
  }
  return passes;
}

void Journal::save() {
  const std::scoped_lock lock(saving_);
  write_files({.interim = true});
}

void Journal::save_now_and_then() {
  const std::unique_lock lock(saving_, std::try_to_lock);
  if (lock && Clock::now() - saved_ >= kSavingInterval) {
    write_files({.interim = true});
  }
}

void Journal::close(const reports::StoredRun* pinned) {
  const std::scoped_lock lock(saving_);
  write_files({.baseline = pinned});
}

void Journal::write_files(const reports::WriteOptions& options) {
  std::vector<reports::Pass> all = passes();
  environment["seconds"] = Seconds(Clock::now() - start_).count();
  environment["stages"] = Json::array();
  for (const Progress& stage : progress) {
    environment["stages"].push_back(progress_to_json(stage));
    add_unfinished(all.front().results, stage);
  }
  if (const auto raw = std::ranges::find(all, "--raw", &reports::Pass::switches);
      raw != all.end()) {
    environment["regressions_passing_raw"] = passing_regressions(raw->results);
  }
  reports::write_run(folder_, reports::results_document(environment, all), options);
  saved_ = Clock::now();
}

}  // namespace assay::cli::nightly
