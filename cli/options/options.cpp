#include "cli/options/options.hpp"

#include <fmt/ranges.h>
#include <sched.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "cli/installation.hpp"
#include "cli/options/globs.hpp"
#include "cli/options/shard.hpp"
#include "cli/options/subject_settings.hpp"
#include "harness/support/error.hpp"
#include "reports/store/run.hpp"

namespace assay::cli {
namespace {

std::vector<Topic> shard_of(const std::vector<Topic>& topics, const std::string& text) {
  const std::optional<Shard> shard = parse_shard(text);
  if (!shard) {
    throw Error("--shard: expected I/N with I from 1 to N but received '{}'", text);
  }
  std::vector<Topic> kept;
  for (std::size_t position = shard->number - 1; position < topics.size();
       position += shard->count) {
    kept.push_back(topics[position]);
  }
  return kept;
}

Path plugin_of(const SubjectFlags& flags) {
  const bool on_plugin = parse_device(flags.device).type == DeviceType::sim;
  if (flags.plugin.empty()) {
    return on_plugin ? installation::simulator() : Path();
  }
  if (!on_plugin) {
    throw Error("--plugin needs --device sim, but the device is {}", flags.device);
  }
  return absolute(Path(flags.plugin));
}

Command subject_command(const SubjectFlags& flags) {
  if (!flags.is_framework()) {
    if (!flags.imports.empty()) {
      throw Error("--import needs a Python framework as the --subject");
    }
    return flags.worker.empty() ? Command{{installation::worker_program()}}
                                : Command{{"/bin/sh", "-c", flags.worker + R"( "$@")", "worker"}};
  }
  if (flags.raw || !flags.plugin.empty() || !flags.settings.empty() ||
      flags.prefix != SubjectFlags().prefix) {
    throw Error("--raw, --plugin, --settings and --prefix are for C libraries, not for {}",
                flags.library);
  }
  std::vector<std::string> arguments = {"--subject=" + flags.library};
  for (const std::string& module : flags.imports) {
    arguments.push_back("--import=" + module);
  }
  return installation::python_module("assay.subjects", arguments);
}

/// A stock framework passes with its recorded faults. They were seen on the CPU, so on another
/// device, or in a user's own back end, a failure that looks like one only says so.
bool knows_recorded_faults(const SubjectFlags& flags) {
  return flags.is_framework() && flags.known.empty() && flags.device == "cpu" &&
         flags.imports.empty();
}

[[noreturn]] void ask_for_subject() {
  std::string seen;
  try {
    Worker lister(installation::python_module("assay.subjects", {}), Seconds(0));
    const std::vector<std::string> names = Field(lister.description())["frameworks"].texts();
    seen = names.empty()
               ? fmt::format("\nNone of {} is installed here.", fmt::join(kFrameworks, ", "))
               : fmt::format("\nThese are installed here:\n  assay check --subject {}",
                             fmt::join(names, "\n  assay check --subject "));
  } catch (const Error&) {
    // Without Python there are only C libraries to judge.
    seen.clear();
  }
  throw Error(
      "this build has no op library; name the framework or library to judge with --subject{}",
      seen);
}

}  // namespace

bool SubjectFlags::is_framework() const {
  return std::ranges::count(kFrameworks, library) > 0 || library.ends_with(".py");
}

void SubjectFlags::require_subject() const {
  if (is_op_library() && !exists(installation::op_library())) {
    ask_for_subject();
  }
}

JobOptions SubjectFlags::job_options() const {
  // Another library brings its own libtorch, which must not be replaced.
  if (is_op_library()) {
    installation::expose_libtorch();
  }
  Command command = subject_command(*this);
  const bool is_in_c = worker.empty() && !is_framework();
  const Path path = library.empty() ? installation::op_library() : absolute(Path(library));
  const SubjectSettings from_file(*this);
  Command reference = Reference::command(installation::python(), installation::reference_folder());
  reference.environment.emplace_back(tf32 ? "ASSAY_REFERENCE_TF32=1" : "ASSAY_REFERENCE_TF32=0");
  return {.subject = {.command = std::move(command.arguments),
                      .environment = std::move(command.environment),
                      .library = is_in_c ? path : Path(),
                      .prefix = from_file.prefix(),
                      .device = parse_device(device),
                      .raw = raw,
                      .plugin = is_in_c ? plugin_of(*this) : Path(),
                      .tf32 = tf32,
                      .deterministic = deterministic,
                      .attention = attention,
                      .symbols = from_file.symbols(),
                      .left_out = from_file.left_out()},
          .reference = std::move(reference),
          .timeout = Seconds(timeout_seconds)};
}

std::vector<KnownFinding> SubjectFlags::known_findings(WorkerSubject& subject) const {
  std::vector<KnownFinding> findings;
  std::vector<std::string> own = {installation::cases_folder() / "known"};
  // Only a fused kernel that is asked for by name makes attention's gradient itself.
  if (!attention.empty() && attention != "math" && attention != "any") {
    own.push_back(installation::cases_folder() / "known" / "fused-attention");
  }
  for (const std::string& path : known.empty() ? own : known) {
    std::ranges::move(read_known_findings(path), std::back_inserter(findings));
  }
  SubjectSettings(*this).require_renamed_symbols(subject);
  std::erase_if(findings, [&](const KnownFinding& finding) {
    return !finding.applies_to(parse_device(device), subject.description().versions);
  });
  if (knows_recorded_faults(*this)) {
    std::ranges::move(recorded_faults(subject, /*pinned=*/true), std::back_inserter(findings));
  }
  return findings;
}

std::vector<KnownFinding> SubjectFlags::inherited_faults(WorkerSubject& subject) const {
  // The op library works around them, so there a failure that looks like one is its own.
  if (is_op_library() && !raw) {
    return {};
  }
  // They are among its known findings already.
  if (knows_recorded_faults(*this)) {
    return {};
  }
  std::vector<KnownFinding> faults = recorded_faults(subject, /*pinned=*/false);
  std::erase_if(faults, [](const KnownFinding& fault) { return fault.subject != "libtorch"; });
  return faults;
}

std::vector<KnownFinding> SubjectFlags::recorded_faults(WorkerSubject& subject, bool pinned) const {
  std::vector<KnownFinding> faults;
  // The sections are folders, which have no extension.
  for (const Path& section : files_in(installation::cases_folder() / "faults", "")) {
    std::ranges::move(read_known_findings(section, pinned), std::back_inserter(faults));
  }
  // The first match names a failure, so the most particular ones lead.
  std::ranges::stable_sort(faults, std::greater(), [](const KnownFinding& fault) {
    return std::pair(fault.limits.relative_error || fault.limits.model.is_given(),
                     fault.where.size());
  });
  std::erase_if(faults, [&](const KnownFinding& fault) {
    return !fault.applies_to(parse_device(device), subject.description().versions);
  });
  return faults;
}

std::string SubjectFlags::as_text() const {
  const SubjectFlags defaults;
  std::string text = raw ? "--raw " : "";
  text += tf32 ? "--tf32 " : "";
  text += deterministic ? "--deterministic " : "";
  const auto add = [&](std::string_view flag, const std::string& value, const std::string& usual) {
    if (value != usual) {
      text += fmt::format("{} {} ", flag, reports::shell_word(value));
    }
  };
  add("--device", device, defaults.device);
  add("--plugin", plugin, defaults.plugin);
  add("--attention", attention, defaults.attention);
  add("--subject", library, defaults.library);
  add("--worker", worker, defaults.worker);
  add("--prefix", prefix, defaults.prefix);
  add("--settings", settings, defaults.settings);
  for (const std::string& module : imports) {
    add("--import", module, "");
  }
  for (const std::string& path : known) {
    add("--known", path, "");
  }
  return text;
}

std::vector<Topic> OpFlags::select(const std::vector<Topic>& others) const {
  std::vector<Topic> topics;
  for (const Signature& function : signatures()) {
    if (function.kind != Kind::runtime) {
      topics.emplace_back(&function);
    }
  }
  topics.insert(topics.end(), others.begin(), others.end());
  keep_matching(topics, families, "family", &Topic::family);
  keep_matching(topics, globs, "op", &Topic::name);
  return shard.empty() ? topics : shard_of(topics, shard);
}

std::vector<const Signature*> ops_among(const std::vector<Topic>& topics) {
  std::vector<const Signature*> ops;
  for (const Topic& topic : topics) {
    if (topic.op != nullptr) {
      ops.push_back(topic.op);
    }
  }
  return ops;
}

int default_jobs() {
  // Each job holds a copy of libtorch and of Python, and there is little to gain past this.
  constexpr int kMostByDefault = 16;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0
             ? std::min(CPU_COUNT(&cores), kMostByDefault)
             : 1;
}

}  // namespace assay::cli
