#include <fmt/format.h>

#include "e2e/runtime/probes/probes.hpp"

namespace assay::property::runtime {
namespace {

constexpr std::uint64_t kBlockBytes = std::uint64_t{64} << 20;

Tensor allocate(std::uint64_t bytes, Device gpu) {
  return empty({static_cast<std::int64_t>(bytes / sizeof(float))}, DType::f32, gpu);
}

struct Usage {
  std::uint64_t active;
  std::uint64_t reserved;
};

Usage usage_at_rest(Device gpu) {
  cuda_synchronize(gpu.index);
  cuda_empty_cache();
  return {cuda_active_bytes(gpu.index), cuda_alloc_bytes(gpu.index)};
}

void expect_return_to(const Usage& baseline, Device gpu, std::string_view when) {
  const Usage now = usage_at_rest(gpu);
  expect(now.active == baseline.active,
         fmt::format("{} bytes are in use {}, not {}", now.active, when, baseline.active));
  expect(now.reserved <= baseline.reserved,
         fmt::format("{} bytes stay reserved {}, not {}", now.reserved, when, baseline.reserved));
}

struct Rnn {
  std::string_view name;
  std::int64_t mode;
  std::int64_t gates;
};

constexpr std::int64_t kLayers = 2;
constexpr std::int64_t kHidden = 16;
constexpr std::int64_t kBatch = 3;
constexpr Rnn kLstm{"LSTM", 2, 4};
constexpr Rnn kGru{"GRU", 3, 3};

std::vector<Tensor> weights_of(const Rnn& rnn, Device gpu) {
  std::vector<Tensor> weights;
  const auto add = [&](Span<std::int64_t> shape) {
    weights.push_back(small_integers(shape, weights.size(), gpu).mul_scalar_(0.125));
  };
  for (std::int64_t layer = 0; layer < kLayers; ++layer) {
    add({rnn.gates * kHidden, kHidden});
    add({rnn.gates * kHidden, kHidden});
    add({rnn.gates * kHidden});
    add({rnn.gates * kHidden});
  }
  return weights;
}

/// cuDNN copies scattered weights into the same layout, so the results are the same to the bit.
void check_flattening(const Rnn& rnn, Device gpu) {
  const Tensor input = small_integers({5, kBatch, kHidden}, 100, gpu);
  const Tensor state = small_integers({kLayers, kBatch, kHidden}, 101, gpu);
  const bool is_lstm = rnn.mode == kLstm.mode;
  const auto run = [&](const std::vector<Tensor>& weights, bool flatten) {
    return is_lstm ? lstm(input, state, state, weights, kLayers, false, flatten).output
                   : gru(input, state, weights, kLayers, false, flatten).output;
  };
  const std::vector<Tensor> scattered = weights_of(rnn, gpu);
  const auto expect_flat = [&](const std::vector<Tensor>& weights) {
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const std::string name = fmt::format("the flattened {}'s weight {}", rnn.name, i);
      expect_equal(weights[i], scattered[i], name);
      expect(weights[i].storage_nbytes() > scattered[i].storage_nbytes(),
             name + " is not in a larger buffer");
    }
  };

  const std::vector<Tensor> flattened = weights_of(rnn, gpu);
  expect_equal(run(flattened, /*flatten=*/true), run(scattered, /*flatten=*/false),
               fmt::format("the flattened {}'s output", rnn.name));
  expect_flat(flattened);

  const std::vector<Tensor> cached = weights_of(rnn, gpu);
  const RnnParams params = rnn_params_create(cached, rnn.mode, kLayers, false, /*flatten=*/true);
  expect_flat(cached);
  cached.front().fill_(0.25);
  scattered.front().fill_(0.25);
  expect_equal(is_lstm ? lstm_cached(input, state, state, params, kLayers, false).output
                       : gru_cached(input, state, params, kLayers, false).output,
               run(scattered, /*flatten=*/false),
               fmt::format("the cached {}'s output after an update of a weight", rnn.name));
}

}  // namespace

void probe_description(Device gpu) {
  const int count = cuda_device_count();
  expect(cuda_is_available() && gpu.index < count, "the device in use is not counted");
  expect(!cuda_device_name(gpu.index).empty(), "the device has no name");
  expect(cuda_compute_capability(gpu.index).major > 0, "the device has no compute capability");
  const auto [used, total] = cuda_mem_info(gpu.index);
  expect(0 < used && used <= total, fmt::format("{} of {} bytes are said to be used", used, total));
  expect(error_of([&] { cuda_device_name(count); }).has_value(), "an absent device has a name");
  cuda_synchronize((gpu.index + 1) % count);
  expect(get_current_device() == gpu.index, "waiting for a device made it the current one");
  // Called directly, because -1 is a valid answer.
  const int busy = detail::require<&Api::cuda_utilization>("cuda_utilization")(gpu.index);
  expect(-1 <= busy && busy <= 100, fmt::format("the device is said to be {}% busy", busy));
}

void probe_baseline(Device gpu) {
  const Usage baseline = usage_at_rest(gpu);
  cuda_reset_peak_stats(gpu.index);
  expect(cuda_peak_active_bytes(gpu.index) == baseline.active, "the peak was not reset");
  {
    const Tensor block = allocate(kBlockBytes, gpu);
    const std::uint64_t active = cuda_active_bytes(gpu.index);
    expect(active >= baseline.active + kBlockBytes, "a new tensor is not counted as in use");
    expect(cuda_alloc_bytes(gpu.index) >= active, "less memory is reserved than is in use");
  }
  expect_return_to(baseline, gpu, "after a tensor was freed");
  expect(cuda_peak_active_bytes(gpu.index) >= baseline.active + kBlockBytes &&
             cuda_peak_reserved_bytes(gpu.index) >= kBlockBytes,
         "the peak misses a tensor that was freed");

  const auto work = [&] { allocate(kBlockBytes, gpu).mul_scalar_(1); };
  work();
  Graph::capture(work).replay();
  expect_return_to(baseline, gpu, "after a graph was deleted");

  error_of([&] {
    Graph::capture([&] {
      work();
      Stream::current(gpu.index).synchronize();
    });
  });
  expect_return_to(baseline, gpu, "after a capture failed");
}

void probe_out_of_memory(Device gpu) {
  const Usage baseline = usage_at_rest(gpu);
  // More than the GPU has, so that other users of it lose nothing.
  const std::uint64_t too_much = 2 * cuda_mem_info(gpu.index).total;
  const std::optional<Error> error = error_of([&] { allocate(too_much, gpu); });
  expect(error.has_value(), "twice the device's memory was allocated");
  expect(is_out_of_memory(*error),
         fmt::format("the error does not say \"out of memory\": {}", error->what()));
  expect(holds_only(full({1024}, 1, DType::f32, gpu).add_scalar_(1), 2),
         "the call after running out of memory gave a wrong result");
  expect_return_to(baseline, gpu, "after running out of memory");
}

void probe_flattened_weights(Device gpu) {
  check_flattening(kLstm, gpu);
  check_flattening(kGru, gpu);
}

}  // namespace assay::property::runtime
