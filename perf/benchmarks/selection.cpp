#include "perf/benchmarks/selection.hpp"

#include <fmt/ranges.h>

#include <array>
#include <regex>

#include "harness/support/append.hpp"
#include "harness/support/error.hpp"
#include "perf/benchmarks/benchmark.hpp"
#include "perf/names.hpp"

namespace assay::perf {
namespace {

NameFilter filter_of(const std::string& pattern) {
  try {
    return [regex = std::regex(pattern)](const std::string& name) {
      return std::regex_search(name, regex);
    };
  } catch (const std::regex_error& error) {
    throw Error("--filter: '{}' is no regular expression: {}", pattern, error.what());
  }
}

Benchmark overhead(const std::string& call) {
  return {.name = "overhead/" + call,
          .topic = bench_topic("overhead"),
          .peers = {"header", "aten", "pytorch"},
          .workload = [call] { return Json{{"kind", "overhead"}, {"call", call}}; },
          .counts_instructions = true};
}

Benchmark ceiling(std::string_view name, const std::string& call, std::int64_t size) {
  const auto n = static_cast<double>(size);
  return {.name = std::string(name),
          .topic = bench_topic("ceiling"),
          .workload = [=] { return Json{{"kind", "ceiling"}, {"call", call}, {"size", size}}; },
          .bytes = call == "copy" ? 2 * n * sizeof(float) : 0,
          .flops = call == "matmul" ? 2 * n * n * n : 0,
          .heavy = name == kCopyCeiling};
}

std::vector<Benchmark> own_benchmarks(const Selection& selection, const NameFilter& is_wanted) {
  const bool on_cuda = selection.device.type == DeviceType::cuda;
  std::vector<Benchmark> benchmarks = {ceiling(kCopyCeiling, "copy", on_cuda ? 1 << 26 : 1 << 24),
                                       ceiling(kCachedCopyCeiling, "copy", 1 << 18),
                                       ceiling(kMatmulCeiling, "matmul", on_cuda ? 8192 : 1024),
                                       overhead("add"), overhead("view")};
  append(benchmarks, own_op_benchmarks(selection.cases_folder / "bench", is_wanted));
  append(benchmarks, training_benchmarks(selection.device));
  if (!selection.assay_program.empty()) {
    append(benchmarks, suite_benchmarks(selection.assay_program));
  }
  return benchmarks;
}

std::vector<Benchmark> users_benchmarks(const std::vector<std::string>& paths) {
  std::vector<Benchmark> benchmarks;
  for (const std::string& path : paths) {
    for (const Path& file : files_in(path, ".json")) {
      append(benchmarks, case_benchmarks(file));
    }
  }
  std::map<std::string, int> uses;
  for (Benchmark& benchmark : benchmarks) {
    if (const int use = ++uses[benchmark.name]; use > 1) {
      benchmark.name += fmt::format(" #{}", use);
    }
  }
  return benchmarks;
}

}  // namespace

Topic bench_topic(std::string_view name) {
  static constexpr std::array kDtypes = {DType::f32};
  return {"bench", name, kDtypes};
}

std::vector<Benchmark> select_benchmarks(const Selection& selection) {
  const NameFilter is_wanted = filter_of(selection.filter);
  std::vector<Benchmark> benchmarks = selection.files.empty() ? own_benchmarks(selection, is_wanted)
                                                              : users_benchmarks(selection.files);
  std::erase_if(benchmarks, [&](const Benchmark& benchmark) { return !is_wanted(benchmark.name); });
  if (benchmarks.empty() && selection.filter.empty()) {
    throw Error("there are no cases in {}", fmt::join(selection.files, ", "));
  }
  if (benchmarks.empty()) {
    throw Error("--filter: '{}' matches no benchmark; --list prints their names", selection.filter);
  }
  return benchmarks;
}

}  // namespace assay::perf
