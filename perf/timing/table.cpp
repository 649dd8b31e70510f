#include "perf/timing/table.hpp"

#include <fmt/format.h>

#include "perf/names.hpp"
#include "reports/formats/text.hpp"
#include "reports/speed/speed.hpp"

namespace assay::perf {
namespace {

using reports::Estimate;
using reports::Sides;
using reports::Timing;
using reports::Timings;

constexpr std::size_t kNameWidth = 46;
/// A call that touches no more than this is held against the cached copy.
constexpr double kMostCachedBytes = 16 << 20;

std::optional<double> counter(const Timing& timing, const std::string& name) {
  const auto found = timing.counters.find(name);
  return found == timing.counters.end() ? std::nullopt : std::optional(found->second);
}

std::string against_ceiling(const Timings& timings, std::string_view ceiling, const Timing& timing,
                            const std::string& rate, std::string_view unit) {
  const double value = timing.counters.at(rate);
  std::string text = fmt::format("{:.1f} {}", value / 1e9, unit);
  if (const Timing* best = timings.find(ceiling, kSubjectSide)) {
    text += fmt::format(" {:3.0f}%", 100 * value / counter(*best, rate).value_or(value));
  }
  return text;
}

std::string rate_of(const Timings& timings, const Timing& timing, double seconds) {
  if (counter(timing, "flops_per_second")) {
    return against_ceiling(timings, kMatmulCeiling, timing, "flops_per_second", "GFLOP/s");
  }
  if (const auto rate = counter(timing, "bytes_per_second")) {
    const std::string_view ceiling =
        *rate * seconds <= kMostCachedBytes ? kCachedCopyCeiling : kCopyCeiling;
    return against_ceiling(timings, ceiling, timing, "bytes_per_second", "GB/s");
  }
  if (const auto rate = counter(timing, "items_per_second")) {
    return fmt::format("{:.0f}/CPU-s", *rate);
  }
  return "";
}

/// The subject's value of a counter, then each peer's, as `format` shows it.
template <class Format>
std::string counter_line(const Timing& subject, const Sides& peers, const std::string& name,
                         std::string_view label, const Format& format) {
  const std::optional<double> own = counter(subject, name);
  if (!own) {
    return "";
  }
  std::string text = fmt::format("    {} {}", label, format(*own, std::nullopt));
  for (const auto& [side, peer] : peers) {
    if (const auto value = counter(peer, name)) {
      text += fmt::format(", {} {}", side, format(*value, own));
    }
  }
  return text + '\n';
}

std::string mebibytes(double bytes, std::optional<double> /*subjects*/) {
  return fmt::format("{:.1f} MiB", bytes / (1 << 20));
}

std::string instructions(double count, std::optional<double> subjects) {
  return subjects ? fmt::format("{:.0f} ({:.3f})", count, *subjects / count)
                  : fmt::format("{:.0f}", count);
}

std::string row(const Timings& timings, const std::string& name, const Timing& subject,
                const Sides& peers) {
  const Estimate time = reports::median_and_quartiles(subject.seconds);
  std::string text = name.size() < kNameWidth ? name : name + '\n';
  text.append(name.size() < kNameWidth ? kNameWidth - name.size() : kNameWidth, ' ');
  text +=
      fmt::format("{:>9}{:>6.1f}%{:>20}", reports::format_seconds(time.value),
                  100 * (time.high - time.low) / time.value, rate_of(timings, subject, time.value));
  for (const auto& [side, peer] : peers) {
    const Estimate ratio = reports::paired_ratio(subject, peer);
    text += fmt::format("  {} {:.2f} [{:.2f}, {:.2f}]", side, ratio.value, ratio.low, ratio.high);
  }
  return text + '\n' + counter_line(subject, peers, "instructions", "instructions", instructions) +
         counter_line(subject, peers, "peak_bytes", "peak memory", mebibytes);
}

}  // namespace

std::string format_table(const Timings& timings) {
  std::string text = fmt::format("{:<{}}{:>9}{:>7}{:>20}  time over each peer's [95% interval]\n",
                                 "benchmark", kNameWidth, "median", "spread", "rate, of ceiling");
  for (const auto& [name, sides] : timings.benchmarks) {
    Sides peers = sides;
    const auto subject = peers.extract(std::string(kSubjectSide));
    // It is the subject too, so it has a line rather than a ratio.
    const auto header = peers.extract(std::string(kHeaderSide));
    if (subject) {
      text += row(timings, name, subject.mapped(), peers);
    }
    if (header) {
      text += row(timings, name + ", C++ header", header.mapped(), peers);
    }
  }
  return text;
}

}  // namespace assay::perf
