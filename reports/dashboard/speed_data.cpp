#include "reports/dashboard/speed_data.hpp"

#include <array>

#include "reports/dashboard/rounded.hpp"
#include "reports/dashboard/track.hpp"

namespace assay::reports::dashboard {
namespace {

using harness::Json;

const Timing* subject_among(const Sides& sides) {
  const auto subject = sides.find(kSubjectSide);
  return subject == sides.end() ? nullptr : &subject->second;
}

Json peers_data(const Timing& subject, const Sides& sides) {
  Json peers = Json::array();
  for (const auto& [side, timing] : sides) {
    if (side != kSubjectSide) {
      const Estimate ratio = paired_ratio(subject, timing);
      peers.push_back({{"side", side},
                       {"median", rounded(median_and_quartiles(timing.seconds).value)},
                       {"ratio", rounded(ratio.value)},
                       {"low", rounded(ratio.low)},
                       {"high", rounded(ratio.high)}});
    }
  }
  return peers;
}

Json benchmark_data(const std::string& name, const Timing& subject, const Sides& sides) {
  const Estimate seconds = median_and_quartiles(subject.seconds);
  Json counters = Json::array();
  for (const auto& [counter, value] : subject.counters) {
    counters.push_back(Json::array({counter, rounded(value)}));
  }
  return {{"name", name},
          {"median", rounded(seconds.value)},
          {"low", rounded(seconds.low)},
          {"high", rounded(seconds.high)},
          {"repetitions", subject.seconds.size()},
          {"counters", std::move(counters)},
          {"peers", peers_data(subject, sides)}};
}

}  // namespace

Json benchmarks_data(const StoredRun& run) {
  Json benchmarks = Json::array();
  if (run.timings) {
    for (const auto& [name, sides] : run.timings->benchmarks) {
      if (const Timing* subject = subject_among(sides)) {
        benchmarks.push_back(benchmark_data(name, *subject, sides));
      }
    }
  }
  return benchmarks;
}

Json speed_changes_data(const SpeedComparison& comparison) {
  // In the order of SpeedChange::Kind.
  constexpr std::array kKinds = {"same", "slower", "faster", "too few repetitions"};
  Json changes = Json::array();
  for (const SpeedChange& change : comparison.changes) {
    changes.push_back({{"name", change.benchmark},
                       {"kind", kKinds.at(static_cast<std::size_t>(change.kind))},
                       {"before", rounded(change.old_seconds)},
                       {"after", rounded(change.new_seconds)},
                       {"ratio", rounded(change.ratio)}});
  }
  return changes;
}

std::optional<TrendPoint> trend_point_of(const StoredRun& run,
                                         const std::vector<SpeedChange>& changes) {
  if (!run.timings) {
    return std::nullopt;
  }
  const std::string switches = switches_of(run);
  TrendPoint point{.title = fmt::format("{}{}{} · {}", run.device, switches.empty() ? "" : " ",
                                        switches, run.timings->hardware),
                   .started = run.started};
  if (const std::string name = run.recorded("name"); !name.empty()) {
    point.title.insert(0, name + ' ');
  }
  point.setup = point.title + Json(run.timings->settings).dump();
  for (const auto& [name, sides] : run.timings->benchmarks) {
    if (const Timing* subject = subject_among(sides)) {
      point.seconds.emplace(name, median_and_quartiles(subject->seconds));
    }
  }
  for (const SpeedChange& change : changes) {
    if (change.kind == SpeedChange::Kind::slower) {
      point.slower.insert(change.benchmark);
    }
  }
  return point.seconds.empty() ? std::nullopt : std::optional(std::move(point));
}

void Trend::add(const std::string& run_id, TrendPoint point) {
  points_.emplace_back(run_id, std::move(point));
}

Json Trend::data() const {
  Json runs = Json::array();
  Json started = Json::array();
  std::map<std::string, Json> benchmarks;
  for (const auto& [run_id, point] : points_) {
    // Indexing past its end fills a list with nulls, for the runs that did not time the benchmark.
    const std::size_t index = runs.size();
    for (const auto& [name, seconds] : point.seconds) {
      Json& benchmark = benchmarks[name];
      if (benchmark.is_null()) {
        benchmark = {{"name", name}, {"slower", Json::array()}};
      }
      benchmark["median"][index] = rounded(seconds.value);
      benchmark["low"][index] = rounded(seconds.low);
      benchmark["high"][index] = rounded(seconds.high);
      if (point.slower.contains(name)) {
        benchmark["slower"].push_back(index);
      }
    }
    runs.push_back(run_id);
    started.push_back(point.started);
  }
  Json list = Json::array();
  for (auto& [name, benchmark] : benchmarks) {
    list.push_back(std::move(benchmark));
  }
  return {
      {"runs", std::move(runs)}, {"started", std::move(started)}, {"benchmarks", std::move(list)}};
}

}  // namespace assay::reports::dashboard
