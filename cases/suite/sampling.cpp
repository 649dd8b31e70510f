#include "cases/suite/sampling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/judge/residency.hpp"

namespace assay::cases {
namespace {

constexpr double kFalseAlarmRate = 1e-12;

double divergence_term(double observed, double expected) {
  return observed == 0 ? 0 : observed * std::log(observed / expected);
}

bool same_result(const Outcome& first, const Outcome& second) {
  return second.find("result") != nullptr && *first.find("result") == *second.find("result");
}

void judge_experiment(Subject& subject, Case test, const Experiment& experiment, Verdict& verdict) {
  const Outcome outcome = subject.run(test);
  if (outcome.problem) {
    verdict = {Direction::forward, outcome.problem->status, "refused", outcome.problem->message};
    return;
  }
  // An experiment has one verdict for both directions.
  Verdict backward{Direction::backward};
  judge_residency(test, outcome, backward);
  judge_residency(test, outcome, verdict);
  if (verdict.transfers) {
    *verdict.transfers += backward.transfers.value();
  }
  if (is_failure(backward.status)) {
    verdict.fail(backward.cause, backward.message);
  }
  const Array* result = outcome.find("result");
  if (result == nullptr || result->dtype != experiment.result_dtype ||
      result->shape != experiment.result_shape) {
    verdict.fail("shape",
                 fmt::format("expected a result of {} {}", name_of(experiment.result_dtype),
                             format_shape(experiment.result_shape)));
    return;
  }
  verdict.elements = result->size();
  Sample sample(outcome, *result, verdict);
  sample.expect(outcome.damage.empty(), "the inputs are left as they were");
  sample.expect(same_result(outcome, subject.run(test)), "the same seed gives the same values");
  if (experiment.varies) {
    test.seed = test.seed.value_or(0) + 1;
    sample.expect(!same_result(outcome, subject.run(test)), "another seed gives other values");
  }
  experiment.judge_run(sample);
}

}  // namespace

bool is_plausible(std::int64_t hits, std::int64_t trials, Chance chance) {
  const double observed = static_cast<double>(hits) / static_cast<double>(trials);
  const double nearest =
      std::clamp(observed, chance.value - chance.slack, chance.value + chance.slack);
  const double divergence =
      divergence_term(observed, nearest) + divergence_term(1 - observed, 1 - nearest);
  return static_cast<double>(trials) * divergence <= std::log(2 / kFalseAlarmRate);
}

void Sample::expect(bool holds, std::string_view claim) {
  if (!holds) {
    verdict_->fail(std::string(claim), fmt::format("it is not so that {}", claim));
  }
}

void Sample::expect_count(std::string_view event, std::int64_t hits, std::int64_t trials,
                          Chance chance) {
  if (!is_plausible(hits, trials, chance)) {
    verdict_->fail("distribution", fmt::format("{}: got {} in {}, want about {:.0f}", event, hits,
                                               trials, chance.value * static_cast<double>(trials)));
  }
}

void run_experiment(Session& session, const Experiment& experiment) {
  Case test{std::string(session.op().name), experiment.args, experiment.upstream};
  const std::string arguments = describe_arguments(test);
  constexpr int kSeedShift = 33;
  test.seed = session.seed_for(arguments + std::string(name_of(test.dtype()))) >> kSeedShift;
  Verdict verdict;
  judge_experiment(session.subject(), test, experiment, verdict);
  if (is_failure(verdict.status)) {
    verdict.message =
        fmt::format("{}  manual_seed({})\n{}", arguments, *test.seed, verdict.message);
  }
  session.record(test.dtype(), verdict);
}

}  // namespace assay::cases
