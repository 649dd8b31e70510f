#include "harness/process/transport.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/judge/judge.hpp"

namespace assay::harness {
namespace {

/// The control for every count of zero: an observer that misses an upload would miss anything.
void require_sighted_observer(const Session::Context& context, const Outcome& upload) {
  if (!upload.problem && upload.misplaced.empty() && upload.transfers &&
      upload.transfers->empty()) {
    const Check check{"golden", "observer", &signature_of("from_blob")};
    Session(context, check, 0)
        .record(DType::f32, {Direction::forward, Status::fail, "blind observer",
                             "the subject's observer saw no transfer in an upload"});
  }
}

}  // namespace

std::vector<DType> find_broken_transport(const Session::Context& context) {
  constexpr std::array kValues = {1.0, -2.0, 3.25, 0.0, 100.0, -7.5};
  const Check check{"golden", "transport", &signature_of("from_blob")};
  Session session(context, check, 0);
  std::vector<DType> broken;
  for (const DType dtype : kAllDTypes) {
    if (!is_common(dtype) && !context.settings->subject.lists(dtype)) {
      continue;
    }
    const Array values = Array::of(dtype, {2, 3}, kValues);
    const Case test{"from_blob",
                    {{"data", Operand{values}},
                     {"shape", values.shape},
                     {"dtype", static_cast<std::int64_t>(dtype)}}};
    const Answer answer{{Expected{"result", dtype, values.shape, values}}};
    Outcome outcome = session.subject().run(test);
    if (dtype == DType::f32) {
      require_sighted_observer(context, outcome);
    }
    // A needless transfer is for from_blob's own checks, and no reason to skip the others.
    outcome.transfers.reset();
    const Verdicts verdicts = judge(test, answer, outcome);
    if (first_failure(verdicts) != nullptr) {
      broken.push_back(dtype);
      if (session.wants(dtype)) {
        session.record(test, verdicts);
      }
    }
  }
  return broken;
}

Outcome SoundTransportOnly::run(const Case& test) {
  if (broken_.empty()) {
    return subject_->run(test);
  }
  const auto skipped = [](DType dtype) -> Outcome {
    return {.problem = Problem{Status::skip, Direction::forward,
                               fmt::format("upload or read-back of {} is broken", name_of(dtype))}};
  };
  for (const auto& input : operands_of(test)) {
    if (std::ranges::count(broken_, input.operand->dtype) > 0) {
      return skipped(input.operand->dtype);
    }
  }
  Outcome outcome = subject_->run(test);
  for (const Output& output : outcome.outputs) {
    if (std::ranges::count(broken_, output.values.dtype) > 0) {
      return skipped(output.values.dtype);
    }
  }
  return outcome;
}

}  // namespace assay::harness
