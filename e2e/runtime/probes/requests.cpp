#include "e2e/runtime/probes/requests.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "e2e/runtime/probes/probes.hpp"
#include "harness/c_worker/execute.hpp"
#include "harness/support/error.hpp"

namespace assay::property::runtime {
namespace {

using harness::Status;

const std::map<std::string_view, void (*)(Device)> kProbes = {
    {"description", probe_description},     {"replay", probe_replay},
    {"training_step", probe_training_step}, {"random_replay", probe_random_replay},
    {"shared_pool", probe_shared_pool},     {"failed_capture", probe_failed_capture},
    {"event_order", probe_event_order},     {"event_timing", probe_event_timing},
    {"record_stream", probe_record_stream}, {"pinned_copies", probe_pinned_copies},
    {"baseline", probe_baseline},           {"out_of_memory", probe_out_of_memory},
    {"constant_mask", probe_constant_mask}, {"flattened_weights", probe_flattened_weights},
};

harness::Problem problem(Status status, const std::exception& error) {
  return {status, harness::Direction::forward, error.what()};
}

}  // namespace

void expect(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw Violation(otherwise);
  }
}

void expect_equal(const Tensor& got, const Tensor& want, std::string_view what) {
  expect(got.shape() == want.shape(), fmt::format("{} has the wrong shape", what));
  const auto got_values = got.to_vector<float>();
  const auto want_values = want.to_vector<float>();
  const auto [wrong, right] = std::ranges::mismatch(got_values, want_values);
  if (wrong != got_values.end()) {
    throw Violation(fmt::format("{}: element {} is {}, not {}", what, wrong - got_values.begin(),
                                *wrong, *right));
  }
}

bool holds_only(const Tensor& t, float value) {
  return std::ranges::all_of(t.to_vector<float>(), [&](float held) { return held == value; });
}

Tensor small_integers(Span<std::int64_t> shape, unsigned seed, Device device) {
  std::mt19937 random(seed);
  std::vector<float> values(harness::element_count({shape.begin(), shape.end()}));
  std::ranges::generate(values, [&] { return static_cast<float>(random() % 7) - 3; });
  return from_values(values, shape, device);
}

// 256 MiB, of which an H100 needs about 0.2 ms for a pass.
Delay::Delay(Device gpu) : ballast_(empty({std::int64_t{1} << 26}, DType::f32, gpu)) {
  // Loading a kernel can wait for the whole device, so it must not happen in a race.
  ballast_.mul_scalar_(1);
  cuda_synchronize(gpu.index);
}

void Delay::queue() const {
  // Few enough for the driver's queue, which blocks the host when it is full.
  constexpr int kPasses = 200;
  for (int pass = 0; pass < kPasses; ++pass) {
    ballast_.mul_scalar_(1);
  }
}

std::optional<harness::Problem> run_probe(std::string_view name, int device_index) {
  const auto probe = kProbes.find(name);
  if (probe == kProbes.end()) {
    throw harness::Error("expected the name of a runtime probe but received {}", name);
  }
  std::optional<harness::Problem> found;
  try {
    const DeviceGuard guard(device_index);
    probe->second(Device::cuda(device_index));
  } catch (const Inconclusive& reason) {
    found = problem(Status::skip, reason);
  } catch (const Violation& violation) {
    found = problem(Status::fail, violation);
  } catch (const Error& error) {
    const bool is_lacking = std::string_view(error.what()).starts_with("unsupported:");
    found = problem(is_lacking ? Status::unsupported : Status::fail, error);
  }
  // A probe that stopped early may have left work on its streams, in memory that is now free.
  detail::ignoring_errors([&] { cuda_synchronize(device_index); });
  return found;
}

std::optional<harness::Outcome> answer_request(const harness::Tensors& tensors,
                                               const harness::Field& request) {
  if (request["do"].text() != "runtime") {
    return std::nullopt;
  }
  install_api(tensors.library().api());
  return harness::watch(tensors, [&](harness::Outcome& outcome) {
    outcome.problem = run_probe(request["probe"].text(), tensors.device().index);
  });
}

}  // namespace assay::property::runtime
