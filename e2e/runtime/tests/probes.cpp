// The probes and the C++ guards, on a mock of a GPU.

#include "e2e/runtime/probes/probes.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "e2e/runtime/names.hpp"
#include "mock_gpu.hpp"

namespace assay::property::runtime {
namespace {

using harness::Status;

harness::Problem result_of(std::string_view probe, const Api& api) {
  install_api(api);
  return run_probe(probe, 0).value_or(harness::Problem{Status::pass});
}

TEST(Probes, AllHoldOnASoundLibrary) {
  for (const ProbeName& name : kProbeNames) {
    const harness::Problem result = result_of(name.check, mock_gpu(Fault::none));
    EXPECT_EQ(result.status, Status::pass) << name.check << ": " << result.message;
  }
}

TEST(Probes, EachCatchesItsPlantedFaults) {
  struct Planted {
    std::string_view probe;
    Fault fault;
    std::string_view message;
  };
  const Planted faults[] = {
      {"description", Fault::synchronize_changes_device, "made it the current one"},
      {"replay", Fault::replay_runs_nothing, "on a fresh input"},
      {"replay", Fault::capture_runs_work, "capturing ran the work"},
      {"training_step", Fault::replay_runs_nothing, "after a replayed step"},
      {"random_replay", Fault::replay_repeats_random, "the same random numbers"},
      {"shared_pool", Fault::pool_ignored, "not in the pool"},
      {"failed_capture", Fault::failure_restores_default_stream, "previous stream is not current"},
      {"failed_capture", Fault::failure_breaks_random, "a random op fails after"},
      {"event_order", Fault::wait_ignored, "waited for an event"},
      {"event_timing", Fault::untimed_event_measures, "without timing"},
      {"record_stream", Fault::record_stream_ignored, "memory was reused"},
      {"pinned_copies", Fault::pinned_source_reused, "gave other values"},
      {"baseline", Fault::memory_leaks, "after a tensor was freed"},
      {"baseline", Fault::failure_leaks_pool, "after a capture failed"},
      {"out_of_memory", Fault::out_of_memory_unnamed, "does not say"},
      {"constant_mask", Fault::mask_ignored, "the result is off by"},
      {"flattened_weights", Fault::flatten_ignored, "not in a larger buffer"},
  };
  for (const auto& [probe, fault, message] : faults) {
    const harness::Problem result = result_of(probe, mock_gpu(fault));
    EXPECT_EQ(result.status, Status::fail) << probe;
    EXPECT_NE(result.message.find(message), std::string::npos) << probe << ": " << result.message;
  }
}

TEST(Probes, ARaceThatCannotShowIsSkipped) {
  for (const std::string_view probe : {"event_order", "record_stream", "pinned_copies"}) {
    const harness::Json reply =
        harness::outcome_to_json({.problem = result_of(probe, mock_gpu(Fault::synchronous))});
    EXPECT_EQ(harness::outcome_from_json(harness::Field(reply)).problem->status, Status::skip)
        << probe;
  }
}

TEST(Probes, AMissingFunctionIsUnsupported) {
  Api api = mock_gpu(Fault::none);
  api.gpu_event_elapsed_time = nullptr;
  EXPECT_EQ(result_of("event_timing", api).status, Status::unsupported);
}

TEST(GpuGuards, AStreamGuardRestoresThePreviousStreamAndDevice) {
  install_api(mock_gpu(Fault::none));
  const Stream outer = Stream::create(0);
  const Stream inner = Stream::create(1);
  gpu_stream_set_current(outer);
  const auto throw_inside = [&] {
    const StreamGuard guard(inner);
    EXPECT_EQ(get_current_device(), 1);
    EXPECT_EQ(Stream::current(1).handle(), inner.handle());
    throw Error("on purpose");
  };
  EXPECT_TRUE(error_of(throw_inside));
  EXPECT_EQ(get_current_device(), 0);
  EXPECT_EQ(Stream::current(0).handle(), outer.handle());
}

TEST(GpuGuards, AnExceptionAbandonsACapture) {
  install_api(mock_gpu(Fault::none));
  const Stream before = Stream::current(0);
  const Graph graph = Graph::create();
  EXPECT_TRUE(error_of([&] {
    const Capture capture(graph);
    EXPECT_NE(Stream::current(0).handle(), before.handle());
    throw Error("on purpose");
  }));
  EXPECT_EQ(Stream::current(0).handle(), before.handle());
  EXPECT_TRUE(error_of([&] { graph.replay(); }));
}

}  // namespace
}  // namespace assay::property::runtime
