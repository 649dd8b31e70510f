#include "e2e/collective/checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <nlohmann/json.hpp>
#include <set>

#include "e2e/collective/trial.hpp"
#include "harness/judge/judge.hpp"

namespace assay::property::collective {
namespace {

using namespace harness;

void skip(Session& session, DType dtype, std::string reason) {
  session.record(dtype, {.status = Status::skip, .message = std::move(reason)});
}

Verdict judge_conduct(const Outcome& outcome) {
  if (const std::optional<Problem>& problem = outcome.problem) {
    return {.status = problem->status,
            .cause = std::string(name_of(problem->status)),
            .message = problem->message};
  }
  Verdict verdict;
  if (!outcome.damage.empty()) {
    verdict.fail("damage", fmt::format("{}", fmt::join(outcome.damage, "; ")));
  }
  return verdict;
}

std::string describe_view(const Operand& view) {
  return fmt::format("shape {} with strides {}", format_shape(view.shape),
                     format_shape(view.layout->strides));
}

/// The rank's tensors start at `first_output`.
Verdict judge_rank(const Trial& trial, int rank, const Outcome& outcome, std::size_t first_output) {
  Verdict verdict = judge_conduct(outcome);
  for (std::size_t index = 0; index < trial.results.size() && verdict.status == Status::pass;
       ++index) {
    const Output& got = outcome.outputs.at(first_output + index);
    const Array& want = trial.results[index];
    judge_output({got.name, want.dtype, want.shape, want}, got.values, verdict);
    if (is_failure(verdict.status)) {
      verdict.message += ", in " + describe_view(trial.shares[rank].tensors[index]);
    }
  }
  if (is_failure(verdict.status)) {
    verdict.message = fmt::format("rank {} of {}: {}", rank, trial.shares.size(), verdict.message);
  }
  return verdict;
}

void run_trial(Session& session, Ranks& ranks, const TrialOptions& options, bool side_stream) {
  const Trial trial = make_trial(options);
  const auto request_with = [&](std::vector<Share> shares) {
    return request_for(
        {options.route, options.operation, options.root, side_stream, std::move(shares)});
  };
  if (is_in_one_process(options.route)) {
    const Outcome outcome =
        ranks.ask(session, 1, [&](int) { return request_with(trial.shares); }).at(0);
    for (int rank = 0; rank < options.size; ++rank) {
      session.record(options.dtype, judge_rank(trial, rank, outcome, rank * trial.results.size()));
    }
    return;
  }
  const auto message_for = [&](int rank) { return request_with({trial.shares[rank]}); };
  for (const auto& [rank, outcome] : ranks.ask(session, options.size, message_for)) {
    session.record(options.dtype, judge_rank(trial, rank, outcome, 0));
  }
}

void run_trials(Session& session, Ranks& ranks, TrialOptions options) {
  const bool broadcasts = options.operation == Operation::broadcast;
  const std::set<int> roots = {0, broadcasts ? options.size / 2 : 0,
                               broadcasts ? options.size - 1 : 0};
  for (const int root : roots) {
    for (std::int64_t round = 0; round < session.settings().cases.value_or(1); ++round) {
      if (session.should_stop()) {
        return;
      }
      options.root = root;
      options.seed = session.seed_for(fmt::format("{} {} {}", name_of(options.dtype), root, round));
      run_trial(session, ranks, options, /*side_stream=*/false);
      if (options.route != Route::communicator) {
        run_trial(session, ranks, options, /*side_stream=*/true);
      }
    }
  }
}

/// Records a skip, and says so, if a check cannot have workers of its own for `size` ranks.
bool skipped_without_local_ranks(Session& session, Ranks& ranks, DType dtype, int size) {
  const bool is_skipped = ranks.are_launched() || ranks.sizes(session).back() < size;
  if (is_skipped) {
    skip(session, dtype,
         ranks.are_launched() ? "only checked on ranks that Assay starts itself"
                              : "it takes a second GPU");
  }
  return is_skipped;
}

}  // namespace

void check_results(Session& session, Ranks& ranks, Route route, Operation operation, DType dtype) {
  if (is_in_one_process(route) && skipped_without_local_ranks(session, ranks, dtype, 1)) {
    return;
  }
  for (const int size : ranks.sizes(session)) {
    if (route != Route::communicator && operation == Operation::avg && is_float(dtype) &&
        !std::has_single_bit(static_cast<unsigned>(size))) {
      skip(session, dtype, "NCCL's average of floats is exact only for a power of two of ranks");
      continue;
    }
    // The large tensor is slow to make and to send, and one dtype shows what it can.
    const bool changes_values = size > 1 || operation == Operation::weighted_sum;
    const bool thorough = session.settings().thorough && dtype == DType::f32 && changes_values;
    run_trials(session, ranks, {route, operation, dtype, size, 0, 0, thorough});
    session.record_measurement(dtype, Direction::forward, "ranks", size);
  }
}

void check_lost_peer(Session& session, Ranks& ranks) {
  constexpr DType kDType = DType::f32;
  if (skipped_without_local_ranks(session, ranks, kDType, 2)) {
    return;
  }
  const int size = ranks.sizes(session).back();
  const Trial trial = make_trial({Route::communicator, Operation::sum, kDType, size});
  const auto sum = [&](int rank) {
    return request_for({Route::communicator, Operation::sum, 0, false, {trial.shares[rank]}});
  };
  // An error means nothing unless the same call works while all are alive.
  for (const auto& [rank, outcome] : ranks.ask(session, size, sum)) {
    if (const Verdict verdict = judge_rank(trial, rank, outcome, 0);
        verdict.status != Status::pass) {
      session.record(kDType, verdict);
      return;
    }
  }
  const int victim = size - 1;
  RankOutcomes survivors = ranks.ask_local(
      size, [&](int rank) { return rank == victim ? Json{{"do", "kill_rank"}} : sum(rank); });
  survivors.erase(victim);
  for (const auto& [rank, outcome] : survivors) {
    Verdict verdict;
    if (!outcome.problem || outcome.problem->status != Status::fail) {
      verdict.fail("no error",
                   fmt::format("rank {} should get an error when rank {} is killed, but {}", rank,
                               victim, outcome.problem ? outcome.problem->message : "it got none"));
    }
    session.record(kDType, verdict);
  }
}

void check_nccl_rules(Session& session, Ranks& ranks, std::string_view rules, int gpus) {
  if (!skipped_without_local_ranks(session, ranks, DType::f32, gpus)) {
    const auto message = [&](int) { return Json{{"do", "nccl_rules"}, {"rules", rules}}; };
    session.record(DType::f32, judge_conduct(ranks.ask(session, 1, message).at(0)));
  }
}

}  // namespace assay::property::collective
