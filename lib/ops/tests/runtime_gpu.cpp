// What the GPU functions do without a GPU. The suite `runtime` checks them on one.

#include <array>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "runtime_support.hpp"

namespace assay::test {
namespace {

using Calls = std::map<std::string, std::function<void()>>;

bool is_cuda_build() { return !nlohmann::json::parse(build_info()).at("cuda").is_null(); }

void expect_each_refuses(const Calls& calls, const std::string& text) {
  for (const auto& [name, call] : calls) {
    EXPECT_TRUE(refuses(std::string("[").append(name).append("] ").append(text), std::cref(call)));
  }
}

using RuntimeGpu = RuntimeTest;

TEST_F(RuntimeGpu, TheCountsAgree) {
  EXPECT_EQ(cuda_is_available(), cuda_device_count() > 0);
  EXPECT_EQ(force_cuda_link(), cuda_device_count());
  EXPECT_EQ(nlohmann::json::parse(build_info()).at("gpus").size(), cuda_device_count());
}

TEST_F(RuntimeGpu, AnAbsentDeviceIsRefusedAndTheErrorSaysWhatIsMissing) {
  const int absent = cuda_device_count();
  Calls calls = {
      {"cuda_active_bytes", [&] { cuda_active_bytes(absent); }},
      {"cuda_alloc_bytes", [&] { cuda_alloc_bytes(absent); }},
      {"cuda_compute_capability", [&] { cuda_compute_capability(absent); }},
      {"cuda_device_name", [&] { cuda_device_name(absent); }},
      {"cuda_mem_info", [&] { cuda_mem_info(absent); }},
      {"cuda_peak_active_bytes", [&] { cuda_peak_active_bytes(absent); }},
      {"cuda_peak_reserved_bytes", [&] { cuda_peak_reserved_bytes(absent); }},
      {"cuda_synchronize", [&] { cuda_synchronize(absent); }},
      {"cuda_utilization", [&] { cuda_utilization(absent); }},
      {"device_allocated_bytes", [&] { device_allocated_bytes(Device::cuda(absent)); }},
      {"device_synchronize", [&] { device_synchronize(Device::cuda(absent)); }},
      {"gpu_stream_get_current", [&] { Stream::current(absent); }},
      {"gpu_stream_new", [&] { Stream::create(absent); }},
      {"gpu_stream_restore_default", [&] { gpu_stream_restore_default(absent); }},
      {"zeros", [&] { zeros({1}, DType::f32, Device::cuda(absent)); }},
  };
  if (is_cuda_build()) {
    calls["set_current_device"] = [&] { set_current_device(absent); };
    calls["cuda_reset_peak_stats"] = [&] { cuda_reset_peak_stats(absent); };
  }
  if (absent > 0) {
    expect_each_refuses(calls, "expected device_index");
    return;
  }
  calls["gpu_event_new"] = [] { Event::create(); };
  calls["gpu_graph_new"] = [] { Graph::create(); };
  calls["pin_memory"] = [] { ones({1}).pin_memory(); };
  expect_each_refuses(calls, is_cuda_build()
                                 ? "there is no CUDA device: this build has CUDA but found no GPU"
                                 : "there is no CUDA device: this is a CPU-only build");
}

TEST_F(RuntimeGpu, SomeRowsHaveANeutralAnswer) {
  EXPECT_FALSE(ones({1}).is_pinned());
  EXPECT_NO_THROW(cuda_empty_cache());
  EXPECT_NO_THROW(device_synchronize(Device::cpu()));
  EXPECT_EQ(GraphPool::create() == GraphPool::create(), !is_cuda_build());
  EXPECT_EQ(c_api().get_current_device(), is_cuda_build() && !cuda_is_available() ? -1 : 0);
  if (!is_cuda_build()) {
    EXPECT_NO_THROW(set_current_device(0));
    EXPECT_NO_THROW(cuda_reset_peak_stats(0));
  }
  c_api().gpu_event_delete(nullptr);
  c_api().gpu_graph_delete(nullptr);
  c_api().gpu_stream_delete(nullptr);
  EXPECT_EQ(c_api().last_error(), nullptr);
}

TEST_F(RuntimeGpu, NullHandlesAreRefused) {
  expect_each_refuses({{"gpu_stream_device_index", [] { Stream().device_index(); }},
                       {"gpu_stream_set_current", [] { gpu_stream_set_current({}); }},
                       {"gpu_stream_synchronize", [] { Stream().synchronize(); }},
                       {"gpu_stream_wait_event", [] { Stream().wait(Event()); }},
                       {"tensor_record_stream", [] { ones({1}).record_stream({}); }}},
                      "expected s to be non-null");
  expect_each_refuses({{"gpu_event_record", [] { Event().record(); }},
                       {"gpu_event_record_on_stream", [] { Event().record(Stream()); }},
                       {"gpu_event_synchronize", [] { Event().synchronize(); }}},
                      "expected e to be non-null");
  expect_each_refuses({{"gpu_graph_capture_begin", [] { gpu_graph_capture_begin({}, 0, 0, 0); }},
                       {"gpu_graph_capture_end", [] { gpu_graph_capture_end({}); }},
                       {"gpu_graph_replay", [] { Graph().replay(); }},
                       {"gpu_graph_reset", [] { Graph().reset(); }}},
                      "expected g to be non-null");
  EXPECT_TRUE(refuses("expected start", [] { Event().milliseconds_since(Event()); }));
}

TEST_F(RuntimeGpu, OnlyACpuBuildAnswersQueriesOnNull) {
  const bool refused = is_cuda_build();
  EXPECT_EQ(c_api().gpu_stream_query(nullptr), refused ? -1 : 1);
  EXPECT_EQ(c_api().gpu_event_query(nullptr), refused ? -1 : 1);
  EXPECT_EQ(c_api().nccl_size(nullptr), refused ? -1 : 0);
  if (refused) {
    EXPECT_TRUE(refuses("expected s to be non-null", [] { Stream().is_idle(); }));
    EXPECT_TRUE(refuses("expected e to be non-null", [] { Event().is_complete(); }));
    EXPECT_TRUE(refuses("expected c to be non-null", [] { nccl_size({}); }));
  }
}

TEST_F(RuntimeGpu, ANullGraphHasThePoolZeroOnlyInACpuBuild) {
  if (is_cuda_build()) {
    EXPECT_TRUE(refuses("[gpu_graph_pool] expected g to be non-null", [] { Graph().pool(); }));
  } else {
    EXPECT_EQ(Graph().pool(), GraphPool());
  }
}

TEST_F(RuntimeGpu, BadArgumentsAreNamedBeforeTheMissingGpu) {
  EXPECT_TRUE(refuses("expected flags", [] { gpu_event_new(2); }));
  EXPECT_TRUE(refuses("expected device_index", [] { Stream::create(-1); }));
  EXPECT_TRUE(refuses("unsupported:", [] { device_allocated_bytes(Device::cpu()); }));
  std::array<char, 1> name{};
  EXPECT_TRUE(refuses("expected buf_len", [&] {
    detail::throw_if_message(c_api().cuda_device_name(0, name.data(), 0));
  }));
}

TEST_F(RuntimeGpu, RunningOutOfHostMemoryIsRecognisable) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer ends the process instead";
#endif
  EXPECT_TRUE(refuses("[empty] out of memory: ", [] { empty({std::int64_t{1} << 56}); }));
  EXPECT_EQ(ones({2}).sum().item<int>(), 2);
}

TEST_F(RuntimeGpu, AForcedAttentionBackendThatCannotServeIsUnsupported) {
  const auto attend = [] {
    const Tensor x = ones({1, 1, 2, 4});
    return scaled_dot_product_attention(x, x, x, {}, 0, false, 0).sum().item<int>();
  };
  EXPECT_TRUE(refuses("expected name", [] { set_attention_backend("fastest"); }));
  set_attention_backend("cudnn");
  EXPECT_TRUE(refuses("unsupported: [scaled_dot_product_attention]", attend));
  for (const char* backend : {"math", "flash", "any"}) {
    set_attention_backend(backend);
    EXPECT_EQ(attend(), 8);
  }
}

TEST_F(RuntimeGpu, DeterministicAlgorithmsFillNewMemory) {
  set_deterministic(true);
  const Tensor fresh = empty({1});
  set_deterministic(false);
  EXPECT_TRUE(std::isnan(fresh.item<float>()));
}

TEST_F(RuntimeGpu, SwitchesForCudaLeaveTheCpuExact) {
  // TF32 and bf16 would round this to 1.
  const Tensor x = full({64, 64}, 1 + 0x1p-12);
  for (const bool enable : {true, false}) {
    set_tf32(enable);
    set_cudnn_benchmark(enable);
    set_reduced_precision_sums(enable);
    EXPECT_EQ(values(x.matmul(eye(64))), values(x));
  }
  EXPECT_TRUE(refuses("expected enable", [] {
    c_api().set_tf32(2);
    detail::throw_if_last_error();
  }));
}

}  // namespace
}  // namespace assay::test
