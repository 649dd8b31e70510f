#include "property/suite/large_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <thread>

#include "harness/judge/judge.hpp"
#include "harness/support/hardware.hpp"
#include "property/draw/generate.hpp"
#include "property/laws/batch_dims.hpp"

namespace assay::property {
namespace {

/// Some of the picked rows then lie past 2^31, and some before it.
constexpr std::int64_t kLargeIndexElements = (std::int64_t{1} << 31) + (std::int64_t{1} << 28);
/// Kernels and workarounds keep copies.
constexpr double kMemoryPerByte = 3;
constexpr int kLargeIndexDrafts = 20;
constexpr unsigned kMostLargeIndexThreads = 16;

/// The arguments whose first dim holds the independent rows of the results. Empty if there is none.
std::vector<std::string> arguments_with_rows(const Case& call) {
  std::vector<std::string> names;
  if (call.signature().has(Trait::pointwise)) {
    const auto operands = operands_of(call);
    for (const auto& [name, param, operand] : operands) {
      if (operand->rank() == 0 || operand->shape != operands.front().operand->shape) {
        return {};
      }
      names.push_back(name);
    }
  } else if (const auto dims = laws::batch_dims(call);
             dims && dims->first_result == 0 && dims->later_results == 0) {
    for (const auto& [name, dim] : dims->arguments) {
      if (dim != 0) {
        return {};
      }
      names.push_back(name);
    }
  }
  return names;
}

/// Gives the case so many copies that its largest tensor is large enough. Returns the bytes of all.
double add_copies(Case& test, std::vector<std::string> names, const Answer& answer) {
  std::int64_t largest = 1;
  double bytes = 0;
  const auto count = [&](const Shape& shape, DType dtype) {
    largest = std::max(largest, element_count(shape));
    bytes += static_cast<double>(element_count(shape) * info(dtype).item_size);
  };
  for (const std::string& name : names) {
    count(test.arg<Operand>(name).shape, test.arg<Operand>(name).dtype);
  }
  for (const Expected& output : answer.outputs) {
    if (direction_of_output(test, output.name) == Direction::forward) {
      count(output.shape, output.dtype);
    }
  }
  test.copies = {(kLargeIndexElements / largest) + 1, std::move(names)};
  return bytes * static_cast<double>(test.copies->count) * (test.upstream.empty() ? 1 : 2);
}

/// That says nothing about the kernel's indices.
bool ran_out_of_resources(const Problem& problem) {
  return problem.status == Status::timeout ||
         problem.message.find("out of memory") != std::string::npos ||
         problem.message.find("allocate") != std::string::npos;
}

Outcome run_if_it_fits(Session& session, const Case& test, double bytes) {
  // Each call takes most of the memory.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const auto skipped = [](std::string reason) -> Outcome {
    return {.problem = Problem{Status::skip, Direction::forward, std::move(reason)}};
  };
  if (session.settings().device.type != DeviceType::cuda &&
      bytes * kMemoryPerByte > free_memory()) {
    return skipped("the call needs more memory than is free");
  }
  Outcome outcome = session.subject().run(test);
  if (outcome.problem && ran_out_of_resources(*outcome.problem)) {
    return skipped("the call ran out of memory or time");
  }
  outcome.transfers.reset();
  return outcome;
}

void check_large_index(Session& session, DType dtype, Direction direction) {
  const Target target{
      &session.op(), dtype, direction, Regime::ordinary, {.kind = Aim::Kind::all_dims, .size = 8}};
  for (int attempt = 0; attempt < kLargeIndexDrafts; ++attempt) {
    const Draft draft = draft_of(target, session.seed_for(std::to_string(attempt)), Scale::usual);
    std::vector<std::string> names = arguments_with_rows(draft.call);
    const Answer answer =
        names.empty() ? Answer{.rejected = ""}
                      : session.reference().answer(draft.call, Effort::thorough, draft.pattern);
    if (answer.rejected) {
      continue;
    }
    Case test = complete(draft, answer);
    test.threads = static_cast<int>(
        std::clamp(std::thread::hardware_concurrency(), 1U, kMostLargeIndexThreads));
    const double bytes = add_copies(test, std::move(names), answer);
    const Outcome outcome = run_if_it_fits(session, test, bytes);
    Verdicts verdicts = judge(test, answer, outcome);
    session.examine(test, outcome, verdicts);
    session.record(test, verdicts);
    return;
  }
  session.record(dtype,
                 {direction, Status::skip, "", "no case that was drawn has independent rows"});
}

}  // namespace

bool can_be_copied(const Signature& op) {
  const auto is_tensor = [](const Param& param) {
    return param.type == Type::tensor && !param.is_list();
  };
  return op.kind == Kind::op && !op.results.empty() && std::ranges::all_of(op.results, is_tensor) &&
         std::ranges::none_of(op.params, &Param::modified) &&
         (op.has(Trait::pointwise) || laws::can_have_batch(op));
}

void check_large_indices(Session& session) {
  // Bytes pass the limit in the least memory.
  for (const DType dtype : {DType::u8, DType::f32}) {
    if (session.op().supports(dtype) && session.wants(dtype) && !session.should_stop()) {
      check_large_index(session, dtype,
                        std::min(last_direction(session.op(), dtype), Direction::backward));
    }
  }
}

}  // namespace assay::property
