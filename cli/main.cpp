#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "cli/commands/bench.hpp"
#include "cli/commands/check.hpp"
#include "cli/commands/compare.hpp"
#include "cli/commands/golden.hpp"
#include "cli/commands/merge.hpp"
#include "cli/commands/mutate.hpp"
#include "cli/commands/nightly.hpp"
#include "cli/commands/replay.hpp"
#include "cli/commands/report.hpp"
#include "cli/commands/serve.hpp"
#include "cli/commands/watch.hpp"
#include "cli/installation.hpp"
#include "cli/run/suites.hpp"
#include "harness/process/heap.hpp"

namespace assay::cli {
namespace {

constexpr int kMostJobs = 256;
constexpr int kMostRounds = 200;
constexpr std::int64_t kMostCases = 10'000'000;
constexpr double kLongestSeconds = 1e7;

/// CLI::Range would let NaN through.
std::string check_seconds(const std::string& text) {
  const double seconds = std::strtod(text.c_str(), nullptr);
  return seconds > 0 && seconds <= kLongestSeconds ? "" : "expected a positive number of seconds";
}

std::string check_percent(const std::string& text) {
  const double percent = std::strtod(text.c_str(), nullptr);
  return percent >= 0 && std::isfinite(percent) ? "" : "expected a percentage of 0 or more";
}

std::string check_subject(const std::string& text) {
  if (std::ranges::count(kFrameworks, text) > 0 || CLI::ExistingFile(text).empty()) {
    return "";
  }
  return fmt::format("{} is none of {}, and no such file exists", text,
                     fmt::join(kFrameworks, ", "));
}

/// The chosen command, bound to its flags.
using Action = std::function<Exit()>;

/// Adds a command and returns it with its flags, which live as long as it does.
template <class Flags>
std::pair<CLI::App&, Flags&> add_command(CLI::App& parent, const std::string& name,
                                         const std::string& help, Exit (*run)(const Flags&),
                                         Action& action) {
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *parent.add_subcommand(name, help);
  command.callback([&action, run, flags] { action = [run, flags] { return run(*flags); }; });
  return {command, *flags};
}

CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                      const std::string& item, const std::string& help) {
  return command.add_option(name, values, help)->delimiter(',')->option_text(item + ",...");
}

void add_subject_flags(CLI::App& command, SubjectFlags& flags) {
  command.add_option("--device", flags.device, "Where to compute (default " + flags.device + ")")
      ->option_text("cpu|cuda[:N]|sim|...");
  command.add_option("--plugin", flags.plugin, "A PrivateUse1 back end to load as the device sim")
      ->check(CLI::ExistingFile)
      ->option_text("LIBRARY");
  command
      .add_option(
          "--subject", flags.library,
          fmt::format("Judge {}, an adapter FILE.py or a C library", fmt::join(kFrameworks, ", ")))
      ->check(check_subject)
      ->option_text("SUBJECT");
  command.add_option("--import", flags.imports, "A module to load first, such as a back end's")
      ->allow_extra_args(false)
      ->option_text("MODULE");
  command.add_option("--prefix", flags.prefix, "What its symbols start with (default assay_)")
      ->option_text("P");
  command
      .add_option("--settings", flags.settings, "Its settings file: renamed symbols, ops left out")
      ->check(CLI::ExistingFile)
      ->option_text("FILE");
  command.add_option("--worker", flags.worker, "Judge the worker that this shell command starts")
      ->excludes("--subject", "--prefix", "--settings", "--plugin")
      ->option_text("COMMAND");
  command.add_option("--known", flags.known, "Known findings to use instead of Assay's own")
      ->allow_extra_args(false)
      ->option_text("FILE");
  command
      .add_option("--timeout", flags.timeout_seconds, "When one case counts as hung (default 60)")
      ->check(check_seconds)
      ->option_text("SECONDS");
}

void add_switches(CLI::App& command, SubjectFlags& flags) {
  command.add_flag("--tf32", flags.tf32, "Let f32 products on CUDA use TF32");
  command.add_flag("--deterministic", flags.deterministic, "Ask for deterministic algorithms");
  command.add_option("--attention", flags.attention, "The only back end that attention may use")
      ->check(CLI::IsMember(kAttentionBackEnds))
      ->option_text("math|flash|efficient|cudnn");
  command.add_flag("--raw", flags.raw, "Switch the workarounds off, to judge libtorch itself");
}

void add_jobs(CLI::App& command, int& jobs) {
  command.add_option("--jobs", jobs, "Pairs of workers (default: one a core)")
      ->check(CLI::Range(1, kMostJobs))
      ->option_text("N");
}

void add_out(CLI::App& command, std::string& folder) {
  command.add_option("--out", folder, "Folder for the results (default: a new one in out/)")
      ->option_text("DIR");
}

template <class Gate>
void add_gate(CLI::App& command, Gate& gate, const std::string& usual = "any") {
  std::vector<std::string> names(kSeverityNames.begin(), kSeverityNames.end());
  names.emplace_back("any");
  const auto choose = [&gate](const std::string& name) {
    const auto* found = std::ranges::find(kSeverityNames, name);
    gate = name == "any" ? Severity::edge : static_cast<Severity>(found - kSeverityNames.begin());
  };
  command
      .add_option_function<std::string>(
          "--fail-on", choose,
          "Exit with 1 only for this severity or worse (default: " + usual + ")")
      ->check(CLI::IsMember(names))
      ->option_text("crash|wrong|inexact|edge|any");
}

void add_op_flags(CLI::App& command, OpFlags& flags, int& jobs) {
  add_list(command, "--op", flags.globs, "GLOB", "Only these ops");
  add_list(command, "--family", flags.families, "NAME", "Only these families");
  command.add_option("--shard", flags.shard, "Only every N-th op, from the I-th")
      ->option_text("I/N");
  add_jobs(command, jobs);
}

void add_suite_flags(CLI::App& command, CheckFlags& flags) {
  add_list(command, "--suite", flags.suites, "NAME",
           "golden, property, e2e (the default three), runtime, collective")
      ->check(CLI::IsMember(kSuiteNames));
  add_list(command, "--check", flags.checks, "GLOB", "Only these checks, such as differential");
  add_op_flags(command, flags.ops, flags.jobs);
  add_list(command, "--dtype", flags.dtypes, "D",
           "Only these dtypes, such as bf16, f32, i64, bool or f8e4m3")
      ->check(CLI::IsMember(
          {"f16", "bf16", "f32", "f64", "i32", "i64", "u8", "i8", "bool", "f8e4m3", "f8e5m2"}));
  command.add_option("--seed", flags.seed, "Seed of the generated cases (default 1)")
      ->check(CLI::NonNegativeNumber)
      ->option_text("N");
  command.add_option("--cases", flags.cases, "Generated cases for each op and property")
      ->check(CLI::Range(std::int64_t{1}, kMostCases))
      ->option_text("N");
  add_subject_flags(command, flags.subject);
  add_switches(command, flags.subject);
  add_out(command, flags.out);
}

void add_weights(CLI::App& command, std::string& folder) {
  command.add_option("--weights", folder, "Also train this GPT-NeoX checkpoint")
      ->check(CLI::ExistingDirectory)
      ->option_text("DIR");
}

void add_check(CLI::App& app, Action& action) {
  auto [command, flags] = add_command(app, "check", "Run the suites", check, action);
  add_suite_flags(command, flags);
  command.add_option("--time", flags.seconds, "Generate cases for this long")
      ->check(check_seconds)
      ->excludes("--cases")
      ->option_text("SECONDS");
  command.add_option("--workload", flags.workloads, "Judge these calls instead of the suites")
      ->check(CLI::ExistingPath)
      ->excludes("--suite", "--time", "--cases")
      ->each([&suites = flags.suites](const std::string&) { suites = {"workload"}; })
      ->option_text("CASES.json...");
  add_weights(command, flags.weights);
  add_gate(command, flags.fail_on);
  command.add_flag("--thorough", flags.thorough, "Add the slow cases, such as sums of 2^24 terms");
  command.add_option("--write-known", flags.write_known, "Write the failures as known findings")
      ->option_text("FILE");
  command.footer(R"(Examples:
  assay check --subject torch
  assay check --op 'conv*,matmul' --dtype bf16
  assay check --suite property --time 600 --seed 42
  assay check --subject libmine.so --prefix mine_)");
}

void add_watch(CLI::App& app, Action& action) {
  auto [command, flags] =
      add_command(app, "watch", "Judge every op of a PyTorch script as it runs", watch, action);
  add_out(command, flags.out);
  add_gate(command, flags.fail_on);
  CLI::Option* workload =
      command.add_option("--save-workload", flags.workload, "Save the calls that it makes")
          ->option_text("CASES.json");
  command.add_flag("--with-data", flags.with_data, "Save their tensors' values too")
      ->needs(workload);
  command.add_option("script", flags.script, "The script. What follows it is its own")
      ->required()
      ->check(CLI::ExistingFile)
      ->option_text("SCRIPT.py");
  command.add_option("arguments", flags.arguments)->option_text("ARGS...");
  command.positionals_at_end();
  command.footer("Example:\n  assay watch --out run train.py --epochs 1");
}

void add_nightly(CLI::App& app, Action& action) {
  auto [command, flags] =
      add_command(app, "nightly", "Run every suite on the GPU, within a time", run_nightly, action);
  command.add_option("--out", flags.out, "Folder for the results")->required()->option_text("DIR");
  command.add_option("--time", flags.seconds, "End within this time (default 480)")
      ->check(check_seconds)
      ->option_text("SECONDS");
  command.add_option("--seed", flags.seed, "Seed of the generated cases (default: drawn)")
      ->check(CLI::NonNegativeNumber)
      ->option_text("N");
  add_op_flags(command, flags.ops, flags.jobs);
  add_subject_flags(command, flags.subject);
  add_weights(command, flags.weights);
  command.add_option("--baseline", flags.baseline, "Fail on a regression from this pinned run")
      ->check(CLI::ExistingDirectory)
      ->option_text("DIR");
  add_gate(command, flags.fail_on);
  command.footer("Example:\n  assay nightly --out night --baseline pinned");
}

void add_mutate(CLI::App& app, Action& action) {
  auto [command, flags] = add_command(
      app, "mutate", "Plant faults, and count those that the suites catch", mutate, action);
  add_suite_flags(command, flags);
  command.add_option("--kind", flags.kinds, "Only planted faults of these kinds")
      ->delimiter(',')
      ->check(CLI::IsMember(fault_kind_names()));
  command.footer("Example:\n  assay mutate --op 'soft*'");
}

void add_replay(CLI::App& app, Action& action) {
  auto [command, flags] = add_command(app, "replay", "Judge case files", replay, action);
  command.add_option("files", flags.files, "Case files, or folders of them")
      ->required()
      ->option_text("CASE.json...");
  add_subject_flags(command, flags.subject);
  add_switches(command, flags.subject);
  add_gate(command, flags.fail_on);
  command.footer(R"(A case file is JSON such as
  {"format": 1, "op": "log1p", "args": {"t": {"dtype": "f32", "data": [1e-10, -0.5]}}})");
}

void add_bench(CLI::App& app, Action& action) {
  auto [command, flags] =
      add_command(app, "bench", "Time the subject beside ATen and PyTorch", bench, action);
  command.add_option("files", flags.files, "Time these case files instead of Assay's benchmarks")
      ->option_text("CASE.json...");
  command.add_option("--filter", flags.filter, "Only benchmarks whose name has a match")
      ->option_text("REGEX");
  command.add_flag("--list", flags.list, "Print the benchmarks' names");
  command.add_flag("--check-only", flags.check_only, "Check each result, and time nothing");
  command.add_option("--rounds", flags.rounds, "Repetitions of each benchmark (default 24)")
      ->check(CLI::Range(1, kMostRounds))
      ->option_text("N");
  command.add_flag("--no-peers", flags.no_peers, "Time the subject alone");
  command.add_flag("--no-instructions", flags.no_instructions, "Do not run callgrind");
  CLI::Option* against =
      command.add_option("--against", flags.against, "Time this library too, and compare with it")
          ->check(CLI::ExistingFile)
          ->option_text("LIBRARY");
  command.add_option("--against-prefix", flags.against_prefix, "Its prefix (default: --prefix)")
      ->needs(against)
      ->option_text("P");
  add_subject_flags(command, flags.subject);
  add_switches(command, flags.subject);
  command.add_flag("--cudnn-autotune", flags.cudnn_autotune, "Let cuDNN time its algorithms");
  add_jobs(command, flags.jobs);
  add_out(command, flags.out);
  command.footer(R"(Examples:
  assay bench --filter '^step/'
  assay bench my-shapes.json --device cuda --tf32
  assay bench --against old-build/lib/libassay.so)");
}

void add_compare(CLI::App& app, Action& action) {
  auto [command, flags] =
      add_command(app, "compare", "Find the regressions between two runs", compare, action);
  command.add_option("old", flags.old_folder, "The folder of the earlier run")
      ->required()
      ->option_text("DIR");
  command.add_option("new", flags.new_folder, "The folder of the later run")
      ->required()
      ->option_text("DIR");
  command
      .add_option("--min-effect", flags.least_effect, "The least slowdown to report (default 12)")
      ->check(check_percent)
      ->option_text("PERCENT");
  command.add_option("--markdown", flags.markdown, "Also write the comparison for a CI job's page")
      ->option_text("FILE");
  command.footer("Exit status: 0 no regression, 1 a regression, 2 could not compare.");
}

void add_merge(CLI::App& app, Action& action) {
  auto [command, flags] = add_command(app, "merge", "Join the shards of one run", merge, action);
  command.add_option("folders", flags.folders, "The folder of every shard")
      ->required()
      ->option_text("DIR...");
  command.add_option("--out", flags.out, "Folder for the results")->required()->option_text("DIR");
  add_gate(command, flags.fail_on, "the shards'");
  command.footer("Example:\n  assay merge shard-1 shard-2 --out whole");
}

void add_report(CLI::App& app, Action& action) {
  auto [command, flags] =
      add_command(app, "report", "Build the dashboard over some runs", report, action);
  command.add_option("folders", flags.folders, "Folders of runs, or folders of such folders")
      ->required()
      ->option_text("DIR...");
  command.add_option("--baseline", flags.baselines, "A pinned run; give one for each device")
      ->allow_extra_args(false)
      ->option_text("DIR");
  command.add_option("--out", flags.out, "Folder for the site, which starts at index.html")
      ->required()
      ->option_text("SITE");
  command.footer(
      "Example:\n  assay report nights/* --baseline pinned --out site\n"
      "Exit status: 0 the site was written, 2 it was not.");
}

void add_golden(CLI::App& app, Action& action) {
  CLI::App& golden = *app.add_subcommand("golden", "Maintain the golden cases");
  golden.require_subcommand(1);
  auto [refresh, refresh_flags] = add_command(
      golden, "refresh", "Store today's answers, keeping the inputs", refresh_goldens, action);
  add_op_flags(refresh, refresh_flags.ops, refresh_flags.jobs);
  refresh.add_flag("--regenerate", refresh_flags.regenerate, "Draw new inputs too");
  auto [verify, verify_flags] = add_command(
      golden, "verify", "Compare the stored answers with today's", verify_goldens, action);
  add_op_flags(verify, verify_flags.ops, verify_flags.jobs);
  verify.add_flag("--thorough", verify_flags.thorough, "Take every sampled case, not one in ten");
}

Exit run(int argc, char** argv) {
  CLI::App app("Judges the tensor operations of a library against an independent reference.",
               "assay");
  app.footer("Exit status: 0 all held, 1 a check failed, 2 could not run.");
  app.set_version_flag("--version", std::string(installation::version()));
  app.require_subcommand(1);
  Action action;
  add_check(app, action);
  add_watch(app, action);
  add_nightly(app, action);
  add_replay(app, action);
  add_bench(app, action);
  add_compare(app, action);
  add_merge(app, action);
  add_report(app, action);
  add_mutate(app, action);
  add_golden(app, action);
  // An empty group hides it from the help.
  add_command(app, "serve", "Judge for the Python package", serve, action).first.group("");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::held : Exit::could_not_run;
  }
  return action();
}

}  // namespace
}  // namespace assay::cli

int main(int argc, char** argv) {
  assay::harness::keep_freed_memory();
  try {
    return static_cast<int>(assay::cli::run(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "assay: %s\n", error.what());
    return static_cast<int>(assay::cli::Exit::could_not_run);
  }
}
