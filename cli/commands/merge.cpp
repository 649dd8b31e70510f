#include "cli/commands/merge.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "cli/options/shard.hpp"
#include "harness/support/error.hpp"
#include "reports/compare/differences.hpp"
#include "reports/formats/job_page.hpp"
#include "reports/formats/ranking_text.hpp"
#include "reports/store/run_files.hpp"

namespace assay::cli {
namespace {

using reports::StoredRun;

/// The shards of one run may differ in these, because they may run on several machines.
constexpr std::array<std::string_view, 8> kMayDiffer = {
    "shard", "jobs", "device", "hardware", "cpu", "cpu_capability", "gpus", "driver"};

Shard shard_of(const StoredRun& run) {
  const std::optional<Shard> shard = parse_shard(run.recorded("shard"));
  if (!shard) {
    throw Error("{} is no shard: it was not run with --shard", run.folder.string());
  }
  return *shard;
}

void require_same_run(const StoredRun& first, const StoredRun& other) {
  const auto refuse = [&](std::string_view name, std::string_view wanted, std::string_view found) {
    throw Error("{} is a shard of another run than {}: its {} is '{:.200}', not '{:.200}'",
                other.folder.string(), first.folder.string(), name, found, wanted);
  };
  if (shard_of(other).count != shard_of(first).count) {
    refuse("number of shards", std::to_string(shard_of(first).count),
           std::to_string(shard_of(other).count));
  }
  if (reports::device_type_of(other.device) != reports::device_type_of(first.device)) {
    refuse("device", first.device, other.device);
  }
  for (const auto& [name, wanted, found] : reports::differences_between(first, other)) {
    if (std::ranges::count(kMayDiffer, name) == 0) {
      refuse(name, wanted, found);
    }
  }
}

void require_all(const std::map<int, StoredRun>& shards) {
  constexpr std::size_t kMostNamed = 10;
  const int count = shard_of(shards.begin()->second).count;
  std::vector<std::string> missing;
  for (int index = 0; index < count && missing.size() < kMostNamed; ++index) {
    if (!shards.contains(index + 1)) {
      missing.push_back(fmt::format("{}/{}", index + 1, count));
    }
  }
  if (!missing.empty()) {
    throw Error("expected {} shards but received {}; missing: {}", count, shards.size(),
                fmt::join(missing, ", "));
  }
}

/// By number. Throws unless they are all the shards of one run, each once and complete.
std::map<int, StoredRun> read_shards(const MergeFlags& flags) {
  std::map<int, StoredRun> shards;
  for (const std::string& folder : flags.folders) {
    const StoredRun run = reports::read_run(folder);
    const Shard shard = shard_of(run);
    if (!shards.empty()) {
      require_same_run(shards.begin()->second, run);
    }
    if (!run.complete) {
      throw Error("the shard {}/{} in {} is incomplete; run it again", shard.number, shard.count,
                  folder);
    }
    if (reports::would_move(flags.out, run.folder / reports::kResultsFile)) {
      throw Error("--out: expected another folder than that of the shard {}", folder);
    }
    if (const auto [earlier, is_new] = shards.emplace(shard.number, run); !is_new) {
      throw Error("the shard {}/{} is given twice: {} and {}", shard.number, shard.count,
                  earlier->second.folder.string(), folder);
    }
  }
  require_all(shards);
  return shards;
}

Json merged_environment(const std::map<int, StoredRun>& shards, std::optional<Severity> gate) {
  Json environment = shards.begin()->second.environment;
  environment.update({{"shard", ""}, {"shards", shards.size()}});
  std::string started = shards.begin()->second.started;
  double seconds = 0;
  Severity strictest = Severity::crash;
  Json lists = Json::object();
  for (const auto& [number, run] : shards) {
    started = std::min(started, run.started);
    strictest = std::min(strictest, run.fail_on);
    const Json length = run.environment.value("seconds", Json());
    seconds += length.is_number() ? length.get<double>() : 0;
    for (const char* key : {"stages", "regressions_passing_raw"}) {
      for (const Json& item : run.environment.value(key, Json())) {
        lists[key].push_back(item);
      }
    }
  }
  environment.update(lists);
  environment.update(
      {{"started", started}, {"seconds", seconds}, {"fail_on", name_of(gate.value_or(strictest))}});
  return environment;
}

/// In the order of a run that was not sharded. They are copied as JSON, so that no key is lost.
Json merged_results(const std::map<int, StoredRun>& shards) {
  std::map<std::array<std::string_view, 4>, std::vector<Json>> by_topic;
  for (const auto& [number, run] : shards) {
    read_json_file(run.folder / reports::kResultsFile, [&, &stored = run](const Field& document) {
      const std::vector<Field> items = document["results"].items();
      for (std::size_t index = 0; index < items.size(); ++index) {
        const reports::StoredResult& result = stored.results.at(index);
        auto& topic = by_topic[{result.switches, result.suite, result.family, result.op}];
        // Every shard checks upload and read-back, and reports the same failure of them.
        if (std::ranges::count(topic, items[index].json()) == 0) {
          topic.push_back(items[index].json());
        }
      }
    });
  }
  Json results = Json::array();
  for (auto& [key, topic] : by_topic) {
    for (Json& result : topic) {
      results.push_back(std::move(result));
    }
  }
  return results;
}

void copy_failures(const Path& from, const Path& to) {
  if (is_directory(from / reports::kFailuresFolder)) {
    for (const Path& file : files_in(from / reports::kFailuresFolder, ".json")) {
      write_file(to / reports::kFailuresFolder / file.filename(), read_file(file));
    }
  }
}

Exit exit_status(reports::Conclusion::Kind kind) {
  if (kind == reports::Conclusion::Kind::could_not_run) {
    return Exit::could_not_run;
  }
  return kind == reports::Conclusion::Kind::failed ? Exit::failed : Exit::held;
}

}  // namespace

Exit merge(const MergeFlags& flags) {
  const std::map<int, StoredRun> shards = read_shards(flags);
  const Json document = {{"format", reports::kResultsFormat},
                         {"environment", merged_environment(shards, flags.fail_on)},
                         {"results", merged_results(shards)}};
  reports::prepare_folder(flags.out);
  for (const auto& [number, run] : shards) {
    copy_failures(run.folder, flags.out);
  }
  const StoredRun whole = reports::write_run(flags.out, document);
  const reports::Conclusion conclusion = reports::conclusion_of(whole);
  fmt::print("{}{} shards, {} results in {}: {}\n", reports::failures_text(whole), shards.size(),
             whole.results.size(), flags.out, conclusion.text);
  return exit_status(conclusion.kind);
}

}  // namespace assay::cli
