#include <algorithm>
#include <cmath>
#include <string>

#include "e2e/models/recipe.hpp"
#include "e2e/worker/messages.hpp"
#include "perf/benchmarks/benchmark.hpp"

namespace assay::perf {
namespace {

using e2e::message_of;

constexpr std::uint64_t kSeed = 1;
/// A larger weight repeats this many values. It is prime, so that the rows differ.
constexpr std::int64_t kLongestTile = 16381;
/// A longer run on one batch would let gradients and moments fade into subnormals, which are slow.
constexpr int kRestartAfter = 64;
constexpr double kElementBytes = sizeof(float);

Json tiled(const nn::Uniform& weight) {
  nn::Uniform tile = weight;
  tile.shape = {std::min(element_count(weight.shape), kLongestTile)};
  return {{"name", weight.name}, {"shape", weight.shape}, {"tile", message_of(draw(tile, kSeed))}};
}

Json training_workload(const nn::Recipe& recipe, int digest_steps, bool as_graph) {
  Json workload = {{"kind", "training"},
                   {"model", recipe.name},
                   {"heads", recipe.heads},
                   {"optimizer", message_of(recipe.optimizer)},
                   {"graph", as_graph},
                   {"digest_steps", digest_steps},
                   {"restart_after", kRestartAfter}};
  for (const nn::Uniform& weight : recipe.plan.weights) {
    workload["weights"].push_back(tiled(weight));
  }
  for (const nn::Values& values : recipe.batch(kSeed)) {
    workload["batch"].push_back(message_of(values));
  }
  return workload;
}

/// The recipe must outlive the benchmarks.
void add_steps(const nn::Recipe& recipe, bool heavy, bool on_cuda, std::vector<Benchmark>& all) {
  const int digest_steps = heavy ? 1 : 5;
  const auto add = [&](const std::string& name, const Peers& peers, bool as_graph) {
    const auto workload = [=, &recipe] {
      return training_workload(recipe, digest_steps, as_graph);
    };
    all.push_back({.name = name,
                   .topic = bench_topic("step"),
                   .peers = peers,
                   .workload = workload,
                   .heavy = heavy,
                   .reports_memory = true});
  };
  add("step/" + recipe.name, {"pytorch"}, /*as_graph=*/false);
  if (on_cuda) {
    add("step/" + recipe.name + "/graph", {"pytorch", "pytorch-graph"}, /*as_graph=*/true);
  }
}

/// Every parameter, gradient and moment holds one number, so that the right result is known.
void add_optimizers(const nn::Recipe& recipe, std::vector<Benchmark>& all) {
  std::vector<nn::Shape> shapes;
  double elements = 0;
  for (const nn::Uniform& weight : recipe.plan.weights) {
    shapes.push_back(weight.shape);
    elements += static_cast<double>(element_count(weight.shape));
  }
  const auto add = [&](const std::string& name, const Json& workload, int reads_and_writes) {
    all.push_back({.name = "optimizer/" + name,
                   .topic = bench_topic("optimizer"),
                   .peers = {"pytorch"},
                   .workload = [workload] { return workload; },
                   .bytes = reads_and_writes * elements * kElementBytes,
                   .heavy = true,
                   .reports_memory = true});
  };
  // A power of two, so that a long f32 sum of its squares is exact on every side.
  constexpr double kGradient = 0x1p-6;
  // Large enough for each setting to show in the result.
  const nn::OptimizerSettings settings{.lr = 0.01, .weight_decay = 0.1, .beta2 = 0.95, .eps = 1e-3};
  for (const char* style : {"per-tensor", "batched", "fused", "capturable"}) {
    const Json workload = {{"kind", "optimizer"},
                           {"style", style},
                           {"shapes", shapes},
                           {"optimizer", message_of(settings)},
                           {"parameter", 0.25},
                           {"gradient", kGradient},
                           {"first_moment", 0.004},
                           {"second_moment", 1e-4},
                           {"steps", 9}};
    add(style, workload, /*reads_and_writes=*/4 + 3);
  }
  const Json clipping = {{"kind", "clipping"},    {"shapes", shapes},
                         {"gradient", kGradient}, {"norm", kGradient * std::sqrt(elements)},
                         {"shrink", 0.9},         {"restart_after", kRestartAfter}};
  add("clip", clipping, /*reads_and_writes=*/2 + 1);
}

/// Past every cache, and long enough to hide the latency of a call.
constexpr std::int64_t kMovedElements = std::int64_t{1} << 24;
constexpr double kMovedBytes = kMovedElements * kElementBytes;

Benchmark transfer(bool upload, bool pinned) {
  const Json workload = {{"kind", "transfer"},
                         {"upload", upload},
                         {"pinned", pinned},
                         {"elements", kMovedElements},
                         {"value", 1.5}};
  return {.name = std::string(upload ? "transfer/upload" : "transfer/download") +
                  (pinned ? "/pinned" : "/pageable"),
          .topic = bench_topic("transfer"),
          .peers = {"pytorch"},
          .workload = [workload] { return Json(workload); },
          .bytes = kMovedBytes};
}

Benchmark all_reduce() {
  return {.name = "nccl/all-reduce",
          .topic = bench_topic("nccl"),
          .workload = [] { return Json{{"kind", "all_reduce"}, {"elements", kMovedElements}}; },
          .bytes = kMovedBytes,
          .heavy = true};
}

}  // namespace

std::vector<Benchmark> training_benchmarks(harness::Device device) {
  const bool on_cuda = device.type == harness::DeviceType::cuda;
  const nn::Recipe& full_shape = nn::recipe_named("pythia-70m");
  std::vector<Benchmark> all;
  for (const nn::Recipe& recipe : nn::recipes()) {
    add_steps(recipe, /*heavy=*/false, on_cuda, all);
  }
  add_steps(full_shape, /*heavy=*/true, on_cuda, all);
  add_optimizers(full_shape, all);
  if (device.type != harness::DeviceType::cpu) {
    for (const bool upload : {true, false}) {
      all.push_back(transfer(upload, /*pinned=*/false));
      all.push_back(transfer(upload, /*pinned=*/true));
    }
  }
  if (on_cuda) {
    all.push_back(all_reduce());
  }
  return all;
}

}  // namespace assay::perf
