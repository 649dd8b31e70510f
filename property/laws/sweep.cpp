#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "harness/judge/judge.hpp"
#include "property/draw/rng.hpp"
#include "property/laws/checks.hpp"
#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

// One call holds all the values of a half type.
constexpr std::int64_t kChunk = 1 << 16;
constexpr int kF32Chunks = 1;
constexpr int kThoroughF32Chunks = 64;
// Enough copies of a value to put it into a vector body.
constexpr std::int64_t kCopies = 64;
// A bound that is this many times the op's median, in ulps, comes from an allowance. Bounds in
// ulps are all alike, but derived ones vary with the op's condition.
constexpr double kWidestPlainUlpBound = 1.25;
constexpr double kWidestPlainDerivedBound = 8;

/// Empty if the op has a parameter without a usual value.
std::optional<Arguments> usual_parameters(const Signature& op) {
  static const std::map<std::string_view, double> usual = {
      {"negative_slope", 0.01}, {"alpha", 1}, {"beta", 1}, {"threshold", 20},
      {"exponent", 2.5},        {"min", -1},  {"max", 6}};
  Arguments args;
  for (const Param& param : std::span(op.params).subspan(1)) {
    if (!usual.contains(param.name)) {
      return std::nullopt;
    }
    args[std::string(param.name)] = usual.at(param.name);
  }
  return args;
}

/// Every pattern of the upper 16 bits. In f32 the lower bits are scattered, and the same in every
/// run so that the measurements compare; the first chunk keeps the powers of two.
Operand chunk_of(DType dtype, int chunk) {
  constexpr std::uint32_t kPatternsPerExponent = 128;
  Operand values{Array::zeros(dtype, {kChunk})};
  Rng rng(chunk);
  for (std::uint32_t upper = 0; upper < kChunk; ++upper) {
    if (is_half(dtype)) {
      const auto bits = static_cast<std::uint16_t>(upper);
      std::memcpy(&values.bytes[upper * sizeof bits], &bits, sizeof bits);
    } else {
      const bool is_power = chunk == 0 && upper % kPatternsPerExponent == 0;
      const std::uint32_t bits = (upper * kChunk) + (is_power ? 0 : rng.next() % kChunk);
      std::memcpy(&values.bytes[upper * sizeof bits], &bits, sizeof bits);
    }
  }
  return values;
}

/// The widest bound that owes nothing to an allowance, as a multiple of the median.
double widest_plain_bound(const Session& session) {
  const Field declared = Field(session.reference().description())["ops"][session.op().name];
  if (!declared.find("allowance")) {
    return std::numeric_limits<double>::infinity();
  }
  return declared["accuracy"].text().find("ulp") != std::string::npos ? kWidestPlainUlpBound
                                                                      : kWidestPlainDerivedBound;
}

void measure(Session& session, const Expected& expected, const Array& got) {
  struct Element {
    double error;
    double ulp;
    double bound;
  };
  std::vector<Element> elements;
  std::vector<double> bounds_in_ulps = {0};
  for (std::int64_t index = 0; index < kChunk; ++index) {
    const double want = expected.want.real(index);
    const double error = std::abs(got.real(index) - want);
    const double bound = expected.bound ? expected.bound->real(index) : 0;
    if (std::isfinite(error) && std::isfinite(bound)) {
      const double ulp = ulp_at(got.dtype, want);
      elements.push_back({error, ulp, bound});
      bounds_in_ulps.push_back(bound / ulp);
    }
  }
  const auto median = bounds_in_ulps.begin() + (std::ssize(bounds_in_ulps) / 2);
  std::ranges::nth_element(bounds_in_ulps, median);
  const double widest_ulps = widest_plain_bound(session) * std::max(*median, 1.0);
  double worst_ulps = 0;
  std::optional<double> worst_absolute;
  for (const auto& [error, ulp, bound] : elements) {
    if (bound <= widest_ulps * ulp) {
      worst_ulps = std::max(worst_ulps, error / ulp);
    } else {
      worst_absolute = std::max(worst_absolute.value_or(0), error);
    }
  }
  session.record_measurement(got.dtype, Direction::forward, "ulp", worst_ulps);
  if (worst_absolute) {
    session.record_measurement(got.dtype, Direction::forward, "absolute", *worst_absolute);
  }
}

Verdict verdict_on_element(const Expected& expected, const Array& got, std::int64_t index) {
  Expected element{expected.name, expected.dtype, {1}, gathered(expected.want, {index}, {1})};
  element.signed_zeros = expected.signed_zeros;
  if (expected.bound) {
    element.bound = gathered(*expected.bound, {index}, {1});
  }
  Verdict verdict;
  judge_output(element, gathered(got, {index}, {1}), verdict);
  return verdict;
}

Case call_on(const Session& session, const Operand& values) {
  Case call{std::string(session.op().name), *usual_parameters(session.op())};
  call.args["t"] = values;
  return call;
}

/// The wrong element with the largest error, among those that no known finding explains if there
/// are any.
std::int64_t find_witness(const Session& session, const Operand& inputs, const Expected& expected,
                          const Array& got) {
  std::int64_t witness = 0;
  std::pair<bool, double> worst = {false, -1};
  for (std::int64_t index = 0; index < kChunk; ++index) {
    const Verdict verdict = verdict_on_element(expected, got, index);
    if (!is_failure(verdict.status)) {
      continue;
    }
    const double error = verdict.symptoms.front().relative_error;
    if (worst.first && error <= worst.second) {
      continue;
    }
    const std::pair found = {
        session.explanation(call_on(session, gathered(inputs, {index}, {1})), verdict) == nullptr,
        error};
    if (found > worst) {
      worst = found;
      witness = index;
    }
  }
  return witness;
}

void record_smallest(Session& session, const Case& whole, const Verdict& failure,
                     std::int64_t witness) {
  const auto& inputs = whole.arg<Operand>("t");
  for (const std::int64_t copies : {std::int64_t{1}, kCopies}) {
    const Case small = call_on(session, gathered(inputs, Integers(copies, witness), {copies}));
    const Answer answer = session.reference().answer(small, Effort::thorough);
    Verdict verdict = judge(small, answer, session.subject().run(small)).front();
    if (is_failure(verdict.status)) {
      verdict.message += "\nIn the whole sweep: " + failure.message;
      verdict.elements = failure.elements;
      session.record(small, verdict);
      return;
    }
  }
  session.record(whole, failure);
}

void sweep_chunk(Session& session, const Operand& inputs) {
  const Case test = call_on(session, inputs);
  Answer answer = session.reference().answer(test, Effort::quick);
  if (answer.rejected) {
    session.record_rejection(test, Direction::forward, *answer.rejected);
    return;
  }
  const Outcome outcome = session.subject().run(test);
  Verdict verdict = judge(test, answer, outcome).front();
  if (verdict.status == Status::fail) {
    answer = session.reference().answer(test, Effort::thorough);
    verdict = judge(test, answer, outcome).front();
  }
  std::int64_t witness = 0;
  if (verdict.elements == kChunk) {
    const Array& got = *outcome.find("result");
    measure(session, answer.outputs.front(), got);
    witness =
        is_failure(verdict.status) ? find_witness(session, inputs, answer.outputs.front(), got) : 0;
  }
  if (is_failure(verdict.status)) {
    record_smallest(session, test, verdict, witness);
  } else {
    session.record(inputs.dtype, verdict);
  }
}

/// Every value of a dtype of up to 16 bits.
Operand all_values_of(DType dtype) {
  if (is_half(dtype)) {
    return chunk_of(dtype, 0);
  }
  Operand values{Array::zeros(dtype, {dtype == DType::boolean ? 2 : 256})};
  std::iota(values.bytes.begin(), values.bytes.end(), 0);
  return values;
}

void sweep_casts(Session& session) {
  for (const DType from : session.op().dtypes) {
    if (info(from).item_size > 2 || !session.wants(from)) {
      continue;
    }
    for (const DType to : session.op().dtypes) {
      const Case test{std::string(session.op().name),
                      {{"t", all_values_of(from)}, {"dtype", static_cast<std::int64_t>(to)}}};
      const Outcome outcome = session.subject().run(test);
      Verdicts verdicts = judge(test, session.reference().answer(test, Effort::quick), outcome);
      session.examine(test, outcome, verdicts);
      session.record(test, verdicts);
    }
  }
}

}  // namespace

bool can_be_swept(const Signature& op) {
  return op.has(Trait::casts) || (op.has(Trait::curve) && usual_parameters(op).has_value());
}

void sweep(Session& session) {
  if (session.op().has(Trait::casts)) {
    sweep_casts(session);
    return;
  }
  const int f32_chunks = session.settings().thorough ? kThoroughF32Chunks : kF32Chunks;
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32}) {
    const int chunks = is_half(dtype) ? 1 : f32_chunks;
    for (int chunk = 0; session.wants(dtype) && chunk < chunks && !session.should_stop(); ++chunk) {
      try {
        sweep_chunk(session, chunk_of(dtype, chunk));
      } catch (const ReferenceFailure& failure) {
        session.record(dtype, {Direction::forward, failure.status, "reference", failure.what()});
      }
    }
  }
}

}  // namespace assay::property::laws
