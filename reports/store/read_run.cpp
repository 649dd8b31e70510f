#include <fmt/ranges.h>
#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <span>

#include "harness/judge/grading.hpp"
#include "harness/support/error.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::reports {
namespace {

using namespace harness;
using simdjson::dom::array;
using simdjson::dom::element;
using simdjson::dom::object;

constexpr std::size_t kDeepestNesting = 32;

template <class Type>
Type as(element value, std::string_view expected) {
  Type result{};
  if (value.get(result) != simdjson::SUCCESS) {
    throw Error("expected {} but received {:.60}", expected, simdjson::minify(value));
  }
  return result;
}

void read(element value, std::string& text) { text = as<std::string_view>(value, "text"); }
void read(element value, bool& flag) { flag = as<bool>(value, "true or false"); }
void read(element value, std::int64_t& count) { count = as<std::int64_t>(value, "an integer"); }

void read(element value, double& real) {
  if (value.is_number()) {
    real = value;
  } else {
    const Json name = Json::parse(simdjson::minify(value));
    real = Field(name).real();
  }
}

template <class Enum>
Enum named(std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw Error("expected one of {} but received '{:.60}'", fmt::join(names, ", "), name);
  }
  return static_cast<Enum>(found - names.begin());
}

void read(element value, Status& status) {
  status = named<Status>(as<std::string_view>(value, "a status"), kStatusNames);
}

void read(element value, Severity& severity) {
  severity = named<Severity>(as<std::string_view>(value, "a severity"), kSeverityNames);
}

void read(element value, Symptom& symptom);
void read(element value, StoredFailure& failure);

template <class Item>
void read(element value, std::optional<Item>& item) {
  read(value, item.emplace());
}

template <class Item>
void read(element value, std::vector<Item>& items) {
  for (const element item : as<array>(value, "a list")) {
    read(item, items.emplace_back());
  }
}

template <class Item>
void read(element value, std::map<std::string, Item>& items) {
  for (const auto& [name, item] : as<object>(value, "an object")) {
    read(item, items[std::string(name)]);
  }
}

/// A key of an object, and the member that it is read into.
template <class Member>
struct Slot {
  std::string_view key;
  Member& member;
};

template <class Member>
Slot(const char*, Member&) -> Slot<Member>;

/// Goes over the object once. Null values and other keys are passed over.
template <class... Members>
void read_members(element value, Slot<Members>... slots) {
  for (const simdjson::dom::key_value_pair entry : as<object>(value, "an object")) {
    const auto fill = [&](const auto& slot) {
      if (entry.key != slot.key) {
        return false;
      }
      try {
        read(entry.value, slot.member);
      } catch (const Error& error) {
        throw Error("{}: {}", slot.key, error.what());
      }
      return true;
    };
    if (!entry.value.is_null()) {
      (fill(slots) || ...);
    }
  }
}

void read(element value, Symptom& symptom) {
  read_members(value, Slot{"cause", symptom.cause}, Slot{"wrong", symptom.wrong},
               Slot{"relative_error", symptom.relative_error}, Slot{"ratio", symptom.ratio},
               Slot{"absolute_error", symptom.absolute_error},
               Slot{"non_finite", symptom.non_finite}, Slot{"at_edge", symptom.at_edge});
}

void read(element value, StoredFailure& failure) {
  std::optional<Severity> severity;
  read_members(value, Slot{"status", failure.status}, Slot{"cause", failure.cause},
               Slot{"message", failure.message}, Slot{"count", failure.count},
               Slot{"arguments", failure.arguments}, Slot{"inputs", failure.inputs},
               Slot{"regimes", failure.regimes}, Slot{"case_file", failure.case_file},
               Slot{"replay", failure.replay}, Slot{"snippet", failure.snippet},
               Slot{"severity", severity}, Slot{"inherited", failure.inherited},
               Slot{"symptoms", failure.symptoms}, Slot{"facts", failure.facts},
               Slot{"picture", failure.picture});
  failure.severity = severity
                         ? *severity
                         : severity_of({.status = failure.status, .cause = failure.cause}, nullptr);
}

StoredResult read_result(element value) {
  StoredResult result;
  std::optional<Status> status;
  read_members(
      value, Slot{"suite", result.suite}, Slot{"family", result.family}, Slot{"op", result.op},
      Slot{"check", result.check}, Slot{"dtype", result.dtype}, Slot{"device", result.device},
      Slot{"direction", result.direction}, Slot{"switches", result.switches},
      Slot{"status", status}, Slot{"unfinished", result.unfinished}, Slot{"cases", result.cases},
      Slot{"known_cases", result.known_cases}, Slot{"not_run", result.not_run},
      Slot{"rejected", result.rejected}, Slot{"elements", result.elements},
      Slot{"unjudged", result.unjudged}, Slot{"worst_ratio", result.worst_ratio},
      Slot{"reason", result.reason}, Slot{"known", result.known}, Slot{"notes", result.notes},
      Slot{"measured", result.measured}, Slot{"series", result.series},
      Slot{"failures", result.failures}, Slot{"known_examples", result.known_examples});
  if (!status || result.op.empty() || result.suite.empty()) {
    throw Error("expected a suite, an op and a status but received {:.200}",
                simdjson::minify(value));
  }
  result.status = *status;
  // Where they were not observed, the file has words instead.
  if (std::int64_t transfers = 0; value["transfers"].get(transfers) == simdjson::SUCCESS) {
    result.transfers = transfers;
  }
  return result;
}

/// The document without its results, which are too many for anything but simdjson.
Json outline_of(element document) {
  Json outline = Json::object();
  for (const auto& [key, value] : as<object>(document, "an object")) {
    if (key != "results") {
      outline[std::string(key)] = Json::parse(simdjson::minify(value));
    }
  }
  return outline;
}

std::vector<StoredFinding> read_findings(const Field& environment) {
  std::vector<StoredFinding> findings;
  if (const auto list = environment.find("known_findings")) {
    for (const Field& item : list->items()) {
      findings.push_back({item["id"].text(), item["reason"].text(), item["ops"].texts()});
    }
  }
  return findings;
}

std::string command_that_made(const StoredResult& result) {
  return result.suite == "mutate" || result.suite == "bench" ? result.suite : "check";
}

void read_environment(const Field& document, StoredRun& run) {
  run.environment = Json::object();
  if (const auto environment = document.find("environment")) {
    run.findings = read_findings(*environment);
    run.environment = environment->json();
    if (const auto gate = environment->find("fail_on")) {
      run.fail_on = named<Severity>(gate->text(), kSeverityNames);
    }
  }
  run.command = run.recorded("command");
  run.device = run.recorded("device");
  run.started = run.recorded("started");
  run.complete = run.recorded("complete") != "false";
}

void read_document(element document, std::size_t most_results, StoredRun& run) {
  const Json outline = outline_of(document);
  Field(outline).require_format(kResultsFormat);
  read_environment(Field(outline), run);

  array results;
  if (document["results"].get(results) != simdjson::SUCCESS) {
    throw Error("expected a list of `results`");
  }
  run.results.reserve(std::min(results.size(), most_results));
  for (auto item = results.begin(); item != results.end() && run.results.size() < most_results;
       ++item) {
    try {
      run.results.push_back(read_result(*item));
    } catch (const Error& error) {
      throw Error("results[{}]: {}", run.results.size(), error.what());
    }
  }
  const StoredResult first = run.results.empty() ? StoredResult() : run.results.front();
  run.command = run.command.empty() ? command_that_made(first) : run.command;
  run.device = run.device.empty() ? first.device : run.device;
}

/// Valid until the thread parses another file.
element parse(const Path& file) {
  // Its buffers are several times the file's size, and slow to get again for each run of a year.
  thread_local simdjson::dom::parser parser;
  element document;
  if (parser.allocate(parser.capacity(), kDeepestNesting) == simdjson::SUCCESS &&
      parser.parse(read_file(file)).get(document) == simdjson::SUCCESS) {
    return document;
  }
  // The slow reader takes what an editor adds, such as comments, and says where a file is damaged.
  std::string plain;
  read_json_file(file, [&](const Field& edited) { plain = edited.json().dump(); });
  if (const simdjson::error_code error = parser.parse(plain).get(document)) {
    throw Error("{}: is damaged: {}", file.string(), simdjson::error_message(error));
  }
  return document;
}

StoredRun read_results_file(const Path& path, std::size_t most_results) {
  const bool is_file = path.filename() == kResultsFile;
  const Path file = is_file ? path : path / kResultsFile;
  StoredRun run{.folder = is_file ? path.parent_path() : path};
  if (run.folder.empty()) {
    run.folder = ".";
  }
  const element document = parse(file);
  try {
    read_document(document, most_results, run);
  } catch (const Error& error) {
    throw Error("{}: {}", file.string(), error.what());
  }
  return run;
}

}  // namespace

StoredRun read_run(const Path& path) {
  StoredRun run = read_results_file(path, std::numeric_limits<std::size_t>::max());
  run.timings = read_timings(run.folder);
  return run;
}

StoredRun read_run_heading(const Path& path) {
  // The first result stands in for what the environment does not say.
  StoredRun run = read_results_file(path, 1);
  run.results.clear();
  return run;
}

}  // namespace assay::reports
