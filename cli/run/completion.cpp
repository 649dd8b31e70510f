#include "cli/run/completion.hpp"

#include "harness/run/coverage.hpp"

namespace assay::cli {

using namespace harness;

Completion::CheckId Completion::id_of(const Check& check) {
  return {check.suite, std::string(check.topic.family), std::string(check.topic.name), check.name};
}

std::vector<Check> Completion::watch(std::vector<Check> checks) {
  const std::scoped_lock lock(mutex_);
  for (Check& check : checks) {
    bool& finished = finished_[id_of(check)];
    check.run = [this, &finished, run = std::move(check.run)](Session& session) {
      run(session);
      if (!session.should_stop()) {
        const std::scoped_lock noting(mutex_);
        finished = true;
      }
    };
  }
  return checks;
}

bool Completion::has_finished(const Check& check) const {
  const std::scoped_lock lock(mutex_);
  const auto found = finished_.find(id_of(check));
  return found != finished_.end() && found->second;
}

Results Completion::results_in(Ledger& ledger) const {
  // Held from before the copy, or a check could finish in between and pass for whole.
  const std::scoped_lock lock(mutex_);
  Results results = ledger.snapshot();
  for (auto& [key, result] : results) {
    const auto found = finished_.find(std::tie(key.suite, key.family, key.op, key.check));
    result.unfinished = result.unfinished || (found != finished_.end() && !found->second);
  }
  return without_empty_passes(std::move(results));
}

}  // namespace assay::cli
