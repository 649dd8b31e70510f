#include "reports/dashboard/site.hpp"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <chrono>
#include <future>
#include <iterator>
#include <thread>
#include <utility>

#include "harness/support/error.hpp"
#include "harness/support/hash.hpp"
#include "harness/support/threads.hpp"
#include "reports/dashboard/run_data.hpp"
#include "reports/dashboard/site_folder.hpp"

namespace assay::reports::dashboard {
namespace {

using namespace harness;

constexpr int kSiteFormat = 1;
/// Each holds a run in memory.
constexpr unsigned kMostThreads = 8;

/// A run's folder on its way into the site.
struct Source {
  Path folder;
  std::string started;
  std::string id;
  /// Why it cannot be read.
  std::string problem;
  /// Without its details, which are written at once.
  std::optional<RunData> data;

  /// Null if there is a problem.
  SharedRun read(StoredRun (*reader)(const Path&)) {
    try {
      return problem.empty() ? std::make_shared<const StoredRun>(reader(folder)) : nullptr;
    } catch (const std::runtime_error& error) {
      problem = error.what();
      return nullptr;
    }
  }
};

/// Calls `task` with each index below `count`. The calls start in that order.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  const unsigned threads = std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads);
  run_on_threads(static_cast<int>(threads), [&](int /*thread*/) {
    for (std::size_t index = next++; index < count; index = next++) {
      task(index);
    }
  });
}

/// An id is the digits of the start time, so a link to a run outlives a rebuild with more runs.
void give_ids(std::vector<Source>& sources) {
  constexpr std::size_t kDigitsOfATime = 14;
  std::map<std::string, int> uses;
  for (Source& source : sources) {
    std::ranges::copy_if(source.started, std::back_inserter(source.id),
                         [](unsigned char letter) { return std::isdigit(letter) != 0; });
    source.id.resize(kDigitsOfATime, '0');
    if (const int use = ++uses[source.id]; use > 1) {
      source.id += fmt::format("-{}", use);
    }
  }
}

/// Runs that started in the same second stay in the order given.
std::vector<Source> in_order_of_start(const std::vector<Path>& folders) {
  std::vector<Source> sources(folders.size());
  in_parallel(sources.size(), [&](std::size_t index) {
    Source& source = sources[index];
    source.folder = folders[index];
    if (const SharedRun heading = source.read(read_run_heading)) {
      source.started = heading->started;
    }
  });
  std::ranges::stable_sort(sources, {}, &Source::started);
  give_ids(sources);
  return sources;
}

std::vector<SharedRun> with_latest(std::vector<SharedRun> last_of_tracks, const SharedRun& run) {
  if (run) {
    std::erase_if(last_of_tracks,
                  [&](const SharedRun& other) { return track_of(*other) == track_of(*run); });
    last_of_tracks.push_back(run);
  }
  return last_of_tracks;
}

/// Each run is handed the last run of every track by the run before it. No others stay in memory.
void write_runs(std::vector<Source>& sources, const std::vector<SharedRun>& baselines,
                SiteFolder& site) {
  std::vector<std::promise<std::vector<SharedRun>>> handovers(sources.size() + 1);
  std::vector<std::future<std::vector<SharedRun>>> handed;
  std::ranges::transform(handovers, std::back_inserter(handed),
                         [](auto& handover) { return handover.get_future(); });
  handovers.front().set_value({});
  in_parallel(sources.size(), [&](std::size_t index) {
    // As a local it is broken by an exception, which the next run then does not wait out.
    auto handover = std::move(handovers[index + 1]);
    Source& source = sources[index];
    const SharedRun run = source.read(read_run);
    const std::vector<SharedRun> earlier = handed[index].get();
    handover.set_value(with_latest(earlier, run));
    if (run) {
      source.data = run_data({.run = run,
                              .previous = most_alike(earlier, *run),
                              .baseline = most_alike(baselines, *run),
                              .is_alone = sources.size() == 1});
      site.write_data("run-" + source.id, std::exchange(source.data->details, {}));
    }
  });
}

/// Returns the overview's entries, each of which names its trend.
Json write_trends(std::vector<Source>& sources, SiteFolder& site) {
  Json entries = Json::array();
  std::map<std::string, Trend> trends;
  for (Source& source : sources) {
    if (!source.data) {
      continue;
    }
    Json& entry = entries.emplace_back(source.data->entry);
    entry["id"] = source.id;
    if (std::optional<TrendPoint>& point = source.data->trend_point) {
      const std::string name = fmt::format("{:016x}", stable_hash(point->setup));
      entry.update({{"trend", name}, {"machine", point->title}});
      trends[name].add(source.id, std::move(*point));
    }
  }
  for (const auto& [name, trend] : trends) {
    site.write_data("trend-" + name, trend.data());
  }
  return entries;
}

void add_problems(std::vector<std::string>& problems, const std::vector<Source>& sources) {
  for (const Source& source : sources) {
    if (!source.problem.empty() && std::ranges::count(problems, source.problem) == 0) {
      problems.push_back(source.problem);
    }
  }
}

}  // namespace

Site write_site(const Path& folder, const std::vector<Path>& runs,
                const std::vector<Path>& baselines) {
  SiteFolder site(folder);
  std::vector<Source> pins = in_order_of_start(baselines);
  std::vector<SharedRun> pinned;
  for (Source& pin : pins) {
    if (SharedRun run = pin.read(read_run)) {
      pinned.push_back(std::move(run));
    }
  }
  std::vector<Source> sources = in_order_of_start(runs);
  write_runs(sources, pinned, site);
  const Json entries = write_trends(sources, site);

  std::vector<std::string> problems;
  add_problems(problems, pins);
  add_problems(problems, sources);
  if (!entries.empty()) {
    const auto now = std::chrono::system_clock::now().time_since_epoch().count();
    site.finish({{"format", kSiteFormat},
                 {"build", std::to_string(now)},
                 {"runs", entries},
                 {"problems", problems}});
  }
  return {entries.size(), problems};
}

}  // namespace assay::reports::dashboard
