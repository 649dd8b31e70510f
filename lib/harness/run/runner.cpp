#include "harness/run/runner.hpp"

#include "harness/process/interrupt.hpp"
#include "harness/process/transport.hpp"
#include "harness/run/device_losses.hpp"
#include "harness/run/known_crashes.hpp"

namespace assay::harness {

void run_checks(Jobs& jobs, const std::vector<Check>& checks, const Settings& settings,
                std::optional<Seconds> budget, const RunObserver& observer, Ledger& ledger) {
  const Clock::time_point start = Clock::now();
  const auto time_spent = [&] { return budget ? (Clock::now() - start) / *budget : 0.0; };
  const auto context_for = [&](Subject& subject, Job& job, bool keep_to_budget) {
    const auto should_stop = [&observer, &time_spent, keep_to_budget] {
      return interrupted() || observer.wants_stop() || (keep_to_budget && time_spent() >= 1);
    };
    return Session::Context{&subject,           &job.reference, &ledger,
                            &settings,          should_stop,    observer.on_failure,
                            observer.on_verdict};
  };
  const std::vector<DType> broken =
      find_broken_transport(context_for(jobs.first().subject, jobs.first(), false));

  std::vector<const Check*> endless;
  for (const Check& check : checks) {
    if (check.endless && budget) {
      endless.push_back(&check);
    }
  }
  const std::vector<KnownFinding> dangerous = dangerous_among(settings.known);
  DeviceLosses losses;
  jobs.run_while([&](Job& job, std::size_t index) {
    const bool first_round = index < checks.size();
    if (observer.wants_stop() || (!first_round && (endless.empty() || time_spent() >= 1))) {
      return false;
    }
    const std::size_t repeat = index - checks.size();
    const Check& check = first_round ? checks[index] : *endless[repeat % endless.size()];
    const std::size_t round = first_round ? 0 : 1 + (repeat / endless.size());

    const Session::Context for_losses = context_for(job.subject, job, false);
    LossReporter reporter(job.subject, losses, for_losses, check);
    WithoutKnownCrashes safe(reporter, dangerous);
    SoundTransportOnly subject(safe, broken);
    const Session::Context context = context_for(subject, job, check.endless);
    Session session(context, check, static_cast<std::int64_t>(round));
    if (!session.should_stop()) {
      check.run(session);
    } else if (first_round && !interrupted()) {
      session.record(check.topic.dtypes.front(),
                     {.status = Status::skip, .message = "the time budget ran out"});
    }
    const double checks_done = static_cast<double>(index + 1) / static_cast<double>(checks.size());
    observer.on_progress(budget ? time_spent() : checks_done, check);
    return true;
  });
}

}  // namespace assay::harness
