// The op library's CUDA code and libtorch's, over a stub of CUDA's runtime. This shows which stream
// and device are current and who holds memory. It shows nothing about values or timing.

#include <array>
#include <nlohmann/json.hpp>
#include <thread>

#include "../../../api/tests/support.hpp"
#include "stub.hpp"

namespace assay::test {
namespace {

constexpr std::int64_t kElements = std::int64_t{1} << 22;
constexpr std::uint64_t kBytes = kElements * sizeof(float);

Tensor block(int device = 0) { return empty({kElements}, DType::f32, Device::cuda(device)); }

/// Launches one kernel, and tells where it went.
const void* current_stream(int device = 0) {
  block(device).fill_(1);
  return stub_last_stream();
}

void draw() { rand({8}, DType::f32, Device::cuda()); }

void fail_a_capture(const Graph& graph, GraphPool pool = {}) {
  Capture capture(graph, pool);
  block().fill_(1);
  draw();
  EXPECT_TRUE(refuses("[gpu_stream_synchronize]", [] { Stream::current(0).synchronize(); }));
  EXPECT_TRUE(refuses("[gpu_graph_capture_end]", [&] { capture.finish(); }));
}

/// Every test must leave the generator usable, and give all memory back.
class StubDriver : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(get_current_device(), 0);
    EXPECT_EQ(current_stream(), nullptr);
    draw();
    cuda_empty_cache();
    EXPECT_EQ(cuda_alloc_bytes(0) + cuda_alloc_bytes(1), 0);
  }
};

TEST_F(StubDriver, DescribesTheGpus) {
  const auto info = nlohmann::json::parse(build_info());
  EXPECT_EQ(info.at("cuda"), "13.0");
  EXPECT_TRUE(info.at("cudnn").get<std::string>().starts_with("9."));
  EXPECT_TRUE(info.at("nccl").get<std::string>().starts_with("2."));
  EXPECT_EQ(info.at("driver"), "580.1");
  EXPECT_EQ(info.at("gpus").at(1).at("name"), "Stub \"9000\"");
  EXPECT_EQ(info.at("gpus").at(1).at("capability"), "9.0");
  std::array<char, 5> name{'x', 'x', 'x', 'x', 'x'};
  EXPECT_EQ(assay_cuda_device_name(0, name.data(), name.size()), nullptr);
  EXPECT_STREQ(name.data(), "Stub");
  EXPECT_EQ(cuda_compute_capability(1).major, 9);
  EXPECT_EQ(cuda_mem_info(1).used, cuda_mem_info(1).total / 4 * 3);
  EXPECT_EQ(cuda_utilization(1), 42);
  EXPECT_EQ(assay_cuda_utilization(0), -1);
  EXPECT_TRUE(refuses("expected device_index", [] { cuda_synchronize(2); }));
  cuda_synchronize(1);
}

TEST_F(StubDriver, CountsMemory) {
  cuda_reset_peak_stats(1);
  {
    const Tensor held = block(1);
    EXPECT_EQ(cuda_active_bytes(1), kBytes);
    EXPECT_EQ(device_allocated_bytes(Device::cuda(1)), kBytes);
    EXPECT_EQ(cuda_active_bytes(0), 0);
  }
  EXPECT_EQ(cuda_active_bytes(1), 0);
  EXPECT_EQ(cuda_alloc_bytes(1), kBytes);
  EXPECT_EQ(cuda_peak_active_bytes(1), kBytes);
  EXPECT_EQ(cuda_peak_reserved_bytes(1), kBytes);
  EXPECT_TRUE(refuses("[empty] out of memory: ",
                      [] { empty({kElements, 1024}, DType::f32, Device::cuda()); }));
}

TEST_F(StubDriver, PinsMemory) {
  const Tensor pinned = from_values({1.0, 2.0}).pin_memory();
  EXPECT_TRUE(pinned.is_pinned());
  EXPECT_FALSE(ones({2}).is_pinned());
  EXPECT_EQ(values(pinned), (Doubles{1, 2}));
  EXPECT_TRUE(refuses("[pin_memory] expected t", [] { block().pin_memory(); }));
}

TEST_F(StubDriver, StreamsBecomeCurrentWithoutTheirDevice) {
  const Stream stream = Stream::create(1, Stream::Priority::high);
  gpu_stream_set_current(stream);
  EXPECT_EQ(get_current_device(), 0);
  const void* raw = current_stream(1);
  EXPECT_NE(raw, nullptr);
  gpu_stream_restore_default(1);
  EXPECT_EQ(current_stream(1), nullptr);
  Stream::current(0).wait(stream);
  EXPECT_TRUE(stub_has_waited(nullptr, raw));
  block().record_stream(stream);
  EXPECT_TRUE(refuses("expected t", [&] { ones({1}).record_stream(stream); }));
}

TEST_F(StubDriver, EventsCheckWhatTheyMeasure) {
  const Event start = Event::create(Event::Timing::on);
  const Event end = Event::create(Event::Timing::on);
  EXPECT_TRUE(refuses("to have been recorded", [&] { end.milliseconds_since(start); }));
  start.record();
  end.record();
  end.synchronize();
  EXPECT_EQ(end.milliseconds_since(start), 2.5F);
  EXPECT_TRUE(refuses("with timing", [&] { Event::create().milliseconds_since(start); }));
  EXPECT_TRUE(refuses("device", [&] { start.record(Stream::create(1)); }));
}

TEST_F(StubDriver, ACaptureIsOrderedWithTheStreamThatItReplaces) {
  const StreamGuard guard(Stream::create(0));
  const void* before = current_stream();
  const void* during = nullptr;
  const Graph graph = Graph::capture([&] {
    during = current_stream();
    gpu_stream_restore_default(0);
    set_current_device(1);
  });
  EXPECT_NE(during, before);
  EXPECT_TRUE(stub_has_waited(during, before) && stub_has_waited(before, during));
  EXPECT_EQ(get_current_device(), 0);
  const int kernels = stub_kernels_run();
  graph.replay();
  EXPECT_EQ(stub_kernels_run(), kernels + 1);
  EXPECT_EQ(stub_last_stream(), before);
}

TEST_F(StubDriver, GraphsInOnePoolReuseItsMemory) {
  const Graph first = Graph::capture(draw, GraphPool::create());
  const Graph second = Graph::capture([] { current_stream(); }, first.pool());
  const std::uint64_t reserved = cuda_alloc_bytes(0);
  const Graph third = Graph::capture([] { current_stream(); }, first.pool());
  EXPECT_EQ(cuda_alloc_bytes(0), reserved);
  const Graph apart = Graph::capture([] { current_stream(); });
  EXPECT_EQ(cuda_alloc_bytes(0), reserved + kBytes);
}

TEST_F(StubDriver, NoCaptureLeavesItsBlasWorkspaceToTheNext) {
  const void* capture_stream = nullptr;
  stub_take_released_workspace();
  const Graph graph = Graph::capture([&] { capture_stream = current_stream(); });
  EXPECT_EQ(stub_take_released_workspace(), capture_stream);
  fail_a_capture(Graph::create());
  EXPECT_EQ(stub_take_released_workspace(), capture_stream);
}

std::uint64_t peak_bytes_of_attention(const Tensor& query, const Tensor& key, const Tensor& mask) {
  cuda_reset_peak_stats(0);
  scaled_dot_product_attention(query, key, key, mask, 0, false, 0);
  return cuda_peak_active_bytes(0) - cuda_active_bytes(0);
}

TEST_F(StubDriver, AttentionCopiesJustTheViewsThatAreMisaligned) {
  const Tensor memory = block();
  const auto view = [&](std::int64_t offset, std::int64_t row_stride) {
    return memory.as_strided({1, 1, 16, 16}, {0, 0, row_stride, 1}, offset);
  };
  constexpr std::uint64_t kCopy = 16 * 16 * sizeof(float);
  const Tensor sound = view(4, 20);
  const std::uint64_t plain = peak_bytes_of_attention(view(0, 16), view(0, 16), {});
  EXPECT_EQ(peak_bytes_of_attention(sound, sound, {}), plain);
  EXPECT_EQ(peak_bytes_of_attention(view(1, 16), sound, {}), plain + kCopy);
  EXPECT_EQ(peak_bytes_of_attention(sound, view(0, 17), {}), plain + 2 * kCopy);
  // Raising its rows copies any mask.
  EXPECT_EQ(peak_bytes_of_attention(sound, sound, view(1, 16)),
            peak_bytes_of_attention(sound, sound, view(0, 16)));
}

TEST_F(StubDriver, AttentionLeavesAnExpandedMaskExpanded) {
  constexpr std::int64_t kLength = 2048;
  const Tensor x = empty({1, 1, kLength, 8}, DType::f32, Device::cuda());
  const Tensor mask = empty({1, kLength}, DType::f32, Device::cuda()).expand({kLength, kLength});
  EXPECT_LT(peak_bytes_of_attention(x, x, mask), kLength * kLength);
}

TEST_F(StubDriver, TheEfficientKernelTakesOneMaskEntryForAllKeys) {
  const Tensor x = empty({1, 1, 16, 16}, DType::f32, Device::cuda());
  const Tensor mask = empty({16, 1}, DType::f32, Device::cuda());
  const auto attend = [&] { scaled_dot_product_attention(x, x, x, mask, 0, false, 0); };
  set_attention_backend("efficient");
  EXPECT_NO_THROW(attend());
  set_workarounds(false);
  EXPECT_TRUE(refuses("last dimension must be contiguous", attend));
  set_workarounds(true);
  set_attention_backend("any");
}

TEST_F(StubDriver, WhatAForcedAttentionBackendCannotTakeIsUnsupported) {
  for (const char* backend : {"flash", "efficient", "cudnn"}) {
    set_attention_backend(backend);
    for (const std::int64_t heads : {0, 1}) {
      const Tensor x = empty({1, heads, 2, 3}, DType::f32, Device::cuda());
      EXPECT_TRUE(
          refuses("unsupported:", [&] { scaled_dot_product_attention(x, x, x, {}, 0, false, 0); }));
    }
  }
  set_attention_backend("any");
}

TEST_F(StubDriver, AFailedCaptureCanBeTriedAgain) {
  const StreamGuard guard(Stream::create(0));
  const void* before = current_stream();
  const Graph graph = Graph::create();
  const GraphPool pool = GraphPool::create();
  fail_a_capture(graph, pool);
  EXPECT_EQ(current_stream(), before);
  EXPECT_NO_THROW(draw());
  EXPECT_NO_THROW(cuda_empty_cache());
  EXPECT_TRUE(refuses("it is empty", [&] { graph.replay(); }));
  Capture capture(graph, pool);
  draw();
  capture.finish();
  graph.replay();
}

TEST_F(StubDriver, DeletingAGraphEndsItsCapture) {
  for (const bool invalidated : {false, true}) {
    const Graph graph = Graph::create();
    gpu_graph_capture_begin(graph, 0, 0, 0);
    current_stream();
    if (invalidated) {
      EXPECT_THROW(Stream::current(0).synchronize(), Error);
    }
  }
}

// libtorch's sync debug mode warns in each of these, which must not count a second time.
TEST_F(StubDriver, TheObserverCountsEachWaitOnce) {
  observer_start();
  EXPECT_EQ(from_values({3.0}).to_device(Device::cuda()).item<double>(), 3);
  Stream::current(0).synchronize();
  observer_stop();
  EXPECT_EQ(nlohmann::json::parse(observer_report()), nlohmann::json::parse(R"([
      {"kind": "upload", "source": "aten::to > aten::copy_", "count": 1},
      {"kind": "download", "source": "aten::to > aten::copy_", "count": 1},
      {"kind": "wait", "source": "gpu_stream_synchronize", "count": 1}])"));
}

TEST_F(StubDriver, LookUpsThatReadNothingLaunchNoEmptyGrid) {
  const auto look_up = [](std::int64_t count, std::int64_t width, bool in_bags) {
    const Tensor weight = ones({3, width}, DType::f32, Device::cuda()).set_requires_grad(true);
    const Tensor indices = zeros({count}, DType::i64, Device::cuda());
    const Tensor offsets = zeros({2}, DType::i64, Device::cuda());
    const Tensor rows = in_bags ? embedding_bag(weight, indices, offsets, 0)
                                : embedding(weight, indices, -1, true, false);
    rows.backward_with(ones(rows.shape(), DType::f32, Device::cuda()));
    EXPECT_EQ(weight.grad().shape(), weight.shape());
  };
  set_workarounds(false);
  EXPECT_TRUE(refuses("invalid configuration", [&] { look_up(0, 4, /*in_bags=*/false); }));
  set_workarounds(true);
  for (const bool in_bags : {false, true}) {
    look_up(0, 4, in_bags);
    look_up(5, 0, in_bags);
  }
}

TEST_F(StubDriver, APoolThatHasEndedIsRefusedCleanly) {
  const GraphPool pool = Graph::capture(draw).pool();
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(refuses("pool that a graph still uses", [&] { Graph::capture(draw, pool); }));
    cuda_empty_cache();
  }
}

TEST_F(StubDriver, CallsOutOfOrderLeaveACaptureAlone) {
  const Graph graph = Graph::create();
  EXPECT_TRUE(refuses("no capture is under way", [&] { gpu_graph_capture_end(graph); }));
  EXPECT_TRUE(refuses("expected mode", [&] { gpu_graph_capture_begin(graph, 0, 0, 3); }));
  EXPECT_TRUE(refuses("id of a pool", [&] { gpu_graph_capture_begin(graph, 1, 1, 0); }));
  Capture capture(graph);
  draw();
  EXPECT_TRUE(refuses("under way", [&] { gpu_graph_capture_begin(graph, 0, 0, 0); }));
  EXPECT_TRUE(refuses("under way", [] { Graph::capture(draw); }));
  EXPECT_TRUE(refuses("under way", [&] { graph.replay(); }));
  std::thread([&] { EXPECT_TRUE(refuses("thread", [&] { graph.reset(); })); }).join();
  capture.finish();
  EXPECT_TRUE(refuses("reset it first", [&] { gpu_graph_capture_begin(graph, 0, 0, 0); }));
  graph.reset();
  EXPECT_TRUE(refuses("it is empty", [&] { graph.pool(); }));
}

}  // namespace
}  // namespace assay::test
