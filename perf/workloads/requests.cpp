#include "perf/workloads/requests.hpp"

#include <algorithm>
#include <array>
#include <assay/assay.hpp>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "harness/c_worker/execute.hpp"
#include "perf/workloads/meters.hpp"
#include "perf/workloads/workload.hpp"

namespace assay::perf {
namespace {

const std::map<std::string_view, WorkloadFactory> kFactories = {
    {"op", make_op_workload},
    {"overhead", make_single_call},
    {"ceiling", make_single_call},
    {"training", make_training_workload},
    {"optimizer", make_optimizer_workload},
    {"clipping", make_optimizer_workload},
    {"transfer", make_device_workload},
    {"all_reduce", make_device_workload}};

Output number(std::string_view name, double value) {
  return {std::string(name), Array::of(harness::DType::f64, {}, std::array{value})};
}

/// For the side "raw", switches the workarounds off until the end of the scope.
class SideScope {
 public:
  SideScope(const Library& library, std::string_view side)
      : side_(side),
        set_workarounds_(side == kRawSide ? library.get(&Api::set_workarounds) : nullptr) {
    if (set_workarounds_ != nullptr) {
      set_workarounds_(0);
    }
  }
  SideScope(const SideScope&) = delete;
  SideScope& operator=(const SideScope&) = delete;
  ~SideScope() {
    if (set_workarounds_ != nullptr) {
      set_workarounds_(1);
    }
  }

  /// What the workload is to do.
  [[nodiscard]] std::string_view side() const { return side_ == kRawSide ? kSubjectSide : side_; }

 private:
  std::string_view side_;
  decltype(Api::set_workarounds) set_workarounds_;
};

/// Blocks of random sizes, which move everything that is allocated after them. The same steps would
/// otherwise give the same heap in every round, and a lucky alignment would last for a whole run.
std::vector<std::vector<char>> shuffle_heap() {
  constexpr int kBlocks = 64;
  constexpr int kSizeClasses = 17;
  static std::minstd_rand engine(std::random_device{}());
  std::vector<std::vector<char>> blocks(kBlocks);
  for (std::vector<char>& block : blocks) {
    // Reserved, not filled: only its place matters.
    block.reserve(1 + (engine() % (std::size_t{16} << (engine() % kSizeClasses))));
  }
  // The holes take the small blocks that calls allocate.
  std::erase_if(blocks, [](const std::vector<char>&) { return engine() % 2 == 0; });
  return blocks;
}

/// The workload that the worker holds between requests.
class Bench {
 public:
  Bench(const Tensors& tensors, const Field& description)
      : tensors_(tensors), memory_control_(description["heavy"].json().get<bool>()) {
    if (tensors.device().type == harness::DeviceType::cuda) {
      set_current_device(tensors.device().index);
      set_cudnn_benchmark(description["cudnn_autotune"].json().get<bool>());
    }
    // A case may ask for more threads. No other workload does.
    apply_settings(tensors.library(), Case{});
    if (description["peak_memory"].json().get<bool>()) {
      peak_.emplace(tensors);
    }
    const auto factory = kFactories.find(description["kind"].text());
    if (factory == kFactories.end()) {
      description["kind"].fail_expecting("a known kind of workload");
    }
    workload_ = factory->second(tensors, description);
  }

  std::vector<Output> answer(const Field& request) {
    const SideScope scope(tensors_.library(), request["side"].text());
    const std::string& action = request["do"].text();
    if (action == "bench_digest") {
      return {number("digest", workload_->digest(scope.side()))};
    }
    const std::int64_t iterations = request["iterations"].integer();
    const auto batch = [&] { workload_->repeat(scope.side(), iterations); };
    if (action == "bench_count") {
      count_instructions(batch);
      return {};
    }
    return time(batch, request["batches"].integer(), static_cast<double>(iterations));
  }

 private:
  /// Other processes only ever add time, so the fastest batch is the truest.
  std::vector<Output> time(const std::function<void()>& batch, std::int64_t batches,
                           double iterations) {
    Duration fastest{std::numeric_limits<double>::infinity(), 0};
    double core = time_core_control();
    double memory = memory_control_.time();
    for (std::int64_t index = 0; index < batches; ++index) {
      fastest = std::ranges::min(fastest, time_work(tensors_, batch), {}, &Duration::seconds);
      core = std::min(core, time_core_control());
    }
    memory = std::min(memory, memory_control_.time());
    std::vector<Output> outputs = {number("seconds", fastest.seconds / iterations),
                                   number("cpu_seconds", fastest.cpu_seconds / iterations),
                                   number(kControlCounters[0], core),
                                   number(kControlCounters[1], memory)};
    if (peak_) {
      outputs.push_back(number("peak_bytes", peak_->bytes()));
    }
    return outputs;
  }

  const Tensors& tensors_;
  std::vector<std::vector<char>> padding_ = shuffle_heap();
  MemoryControl memory_control_;
  std::optional<PeakMemory> peak_;
  std::unique_ptr<Workload> workload_;
};

Outcome refused(std::string_view message) {
  constexpr std::string_view kSkipped = "skipped: ";
  Status status = message.starts_with("unsupported:") ? Status::unsupported : Status::fail;
  if (message.starts_with(kSkipped)) {
    status = Status::skip;
    message.remove_prefix(kSkipped.size());
  }
  return {.problem = Problem{status, Direction::forward, std::string(message)}};
}

}  // namespace

std::optional<Outcome> answer_request(const Tensors& tensors, const Field& request) {
  // Never destroyed, because at the worker's exit the library is already gone.
  static auto& bench = *new std::optional<Bench>();
  const std::string& action = request["do"].text();
  if (!action.starts_with("bench_")) {
    return std::nullopt;
  }
  install_api(tensors.library().api());
  try {
    if (action == "bench_load") {
      bench.emplace(tensors, request["workload"]);
      return Outcome{};
    }
    return Outcome{.outputs = bench.value().answer(request)};
  } catch (const Refusal& refusal) {
    return refused(refusal.what());
  } catch (const assay::Error& error) {
    return refused(error.what());
  }
}

}  // namespace assay::perf
