#include "cases/suite/digest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "harness/case/output_names.hpp"
#include "harness/case/sample.hpp"
#include "harness/judge/judge.hpp"
#include "harness/judge/symptom.hpp"
#include "harness/support/compression.hpp"

namespace assay::cases {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::int64_t kShortestRun = 512;
constexpr std::int64_t kMostRuns = 12;
constexpr std::size_t kMostBytesUnderARule = 2048;
/// Errors within their bounds, under signs that they know nothing of, pass this many root sums of
/// squared bounds with a chance below 5e-11 (Hoeffding).
constexpr double kRootSums = 7;

/// Scatters the positions over 64 bits, the same on every machine.
std::uint64_t scattered(std::int64_t position) {
  const std::uint64_t bits = static_cast<std::uint64_t>(position + 1) * 0x9e3779b97f4a7c15;
  return (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
}

/// The shorter a run, the smaller the error that it shows.
std::int64_t runs_in(std::int64_t size) {
  return std::clamp<std::int64_t>(size / kShortestRun, 1, kMostRuns);
}

std::int64_t run_start(std::int64_t run, std::int64_t size) { return run * size / runs_in(size); }

Reals signed_sums(const Reals& values) {
  const std::int64_t size = std::ssize(values);
  Reals sums;
  for (std::int64_t run = 0; run < runs_in(size); ++run) {
    long double sum = 0;
    for (std::int64_t at = run_start(run, size), end = run_start(run + 1, size); at < end; ++at) {
      sum += values[at] * (1 - static_cast<double>((scattered(at) >> 63) * 2));
    }
    sums.push_back(static_cast<double>(sum));
  }
  return sums;
}

Expected checksums_of(const Expected& expected) {
  const Reals wanted = expected.want.reals();
  const Reals bounds = expected.bound ? expected.bound->reals() : Reals(wanted.size());
  const std::int64_t size = std::ssize(wanted);
  Reals margins;
  for (std::int64_t run = 0; run < runs_in(size); ++run) {
    double total = 0;
    double squares = 0;
    double magnitudes = 0;
    for (std::int64_t at = run_start(run, size), end = run_start(run + 1, size); at < end; ++at) {
      const bool is_finite = std::abs(wanted[at]) + bounds[at] <= info(expected.dtype).largest;
      total += is_finite ? bounds[at] : kInfinity;
      squares += bounds[at] * bounds[at];
      magnitudes += std::abs(wanted[at]);
    }
    const double rounding = magnitudes * std::numeric_limits<double>::epsilon();
    margins.push_back(std::isfinite(total)
                          ? std::min(total, kRootSums * std::sqrt(squares)) + rounding
                          : kInfinity);
  }
  const Shape shape = {std::ssize(margins)};
  return {expected.name, DType::f64, shape, Array::of(DType::f64, shape, signed_sums(wanted)),
          Array::of(DType::f64, shape, margins)};
}

/// The checksums of a long output in a half type miss a few wrong elements, so it gets more.
Integers sample_for(const Expected& expected) {
  const std::int64_t size = expected.want.size();
  const bool is_coarse = expected.bound && is_half(expected.dtype) && size > kShortestRun;
  const std::int64_t others = is_coarse ? 14 : 1;
  if (size <= others + 2) {
    return {};
  }
  Integers sample = {0, size - 1};
  for (std::int64_t pick = 0; pick < others; ++pick) {
    sample.push_back(static_cast<std::int64_t>((scattered(size + pick) >> 1) % size));
  }
  std::ranges::sort(sample);
  return sample;
}

/// The output without its rule. The elements for which that leaves several answers are unjudged.
Expected without_rule(const Expected& expected) {
  const std::int64_t size = element_count(expected.shape);
  Expected plain{expected.name, expected.dtype, expected.shape, expected.want};
  plain.want.shape = {size};
  plain.want.bytes.resize(size * info(plain.want.dtype).item_size);
  Reals bounds(size, expected.rule->name == Rule::Name::one_of ? 0 : kInfinity);
  for (std::int64_t at = size; at < expected.want.size(); ++at) {
    if (expected.want.real(at) != expected.want.real(at % size)) {
      bounds[at % size] = kInfinity;
    }
  }
  plain.bound = Array::of(DType::f32, {size}, bounds);
  return plain;
}

double typical_size(const Array& array) {
  Reals sizes = array.reals();
  std::erase_if(sizes, [](double value) { return !std::isnormal(value); });
  std::ranges::transform(sizes, sizes.begin(), [](double value) { return std::abs(value); });
  const auto median = sizes.begin() + (std::ssize(sizes) / 2);
  std::ranges::nth_element(sizes, median);
  return sizes.empty() ? 1 : *median;
}

void judge_checksums(const Expected& checksums, const Array& got, Verdict& verdict) {
  const Reals sums = signed_sums(got.reals());
  for (std::int64_t run = 0; run < std::ssize(sums); ++run) {
    const double want = checksums.want.real(run);
    const double margin = checksums.bound->real(run);
    if (std::isinf(margin) || std::abs(sums[run] - want) <= margin) {
      continue;
    }
    Symptom symptom{stem(checksums.name) + (std::isfinite(sums[run]) ? " values" : " non-finite")};
    // As if one element of a typical size had all of the error.
    const double typical = typical_size(got);
    const double least_bound = is_float(got.dtype) ? ulp_at(got.dtype, typical) / 2 : 0;
    add_wrong_element(symptom, got.dtype, typical + sums[run] - want, typical,
                      std::max(margin, least_bound));
    verdict.fail(
        symptom,
        fmt::format("{0}{1} to {0}{2}: got the checksum {3:.9g}, want {4:.9g} ± {5:.2g}; a "
                    "replay names the wrong elements",
                    checksums.name, place(got, run_start(run, got.size())),
                    place(got, run_start(run + 1, got.size()) - 1), sums[run], want, margin));
    return;
  }
}

}  // namespace

Digest digest_of(const Answer& answer, bool whole) {
  Digest digest;
  for (Expected expected : answer.outputs) {
    expected.spread.reset();
    if (expected.rule && compressed(expected.want.bytes).size() > kMostBytesUnderARule) {
      expected = without_rule(expected);
    }
    const Integers sample = whole || expected.rule ? Integers() : sample_for(expected);
    digest.samples.outputs.push_back(sampled(expected, sample));
    if (!sample.empty()) {
      digest.checksums.outputs.push_back(checksums_of(expected));
    }
  }
  return digest;
}

Verdicts judge(const Case& test, const Digest& digest, const Outcome& outcome) {
  Verdicts verdicts = harness::judge(test, digest.samples, outcome);
  for (Verdict& verdict : verdicts) {
    for (const Expected& checksums : digest.checksums.outputs) {
      const Array* got = outcome.find(checksums.name);
      if (verdict.status == Status::pass && got != nullptr &&
          direction_of_output(test, checksums.name) == verdict.direction) {
        judge_checksums(checksums, *got, verdict);
      }
    }
  }
  return verdicts;
}

}  // namespace assay::cases
