#pragma once

// A probe uses the installed library on one CUDA device. It returns if all held, and throws if not.

#define ASSAY_DYNAMIC_API

#include <assay/assay.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "harness/judge/outcome.hpp"

namespace assay::property::runtime {

/// Empty if the probe held.
std::optional<harness::Problem> run_probe(std::string_view name, int device_index);

void probe_replay(Device gpu);
void probe_training_step(Device gpu);
void probe_random_replay(Device gpu);
void probe_shared_pool(Device gpu);
void probe_failed_capture(Device gpu);

void probe_event_order(Device gpu);
void probe_event_timing(Device gpu);
void probe_record_stream(Device gpu);
void probe_pinned_copies(Device gpu);

void probe_description(Device gpu);
void probe_baseline(Device gpu);
void probe_out_of_memory(Device gpu);
void probe_flattened_weights(Device gpu);

void probe_constant_mask(Device gpu);

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Nothing went wrong, but the probe's control shows that it could not have seen a fault.
struct Inconclusive : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void expect(bool holds, const std::string& otherwise);

/// Reads both on the current stream. `what` names `got`.
void expect_equal(const Tensor& got, const Tensor& want, std::string_view what);
bool holds_only(const Tensor& t, float value);

/// The error that `action` throws. A function that the library lacks is not such an error.
template <class Action>
std::optional<Error> error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with("unsupported:")) {
      throw;
    }
    return error;
  }
  return std::nullopt;
}

/// From -3 to 3 in f32, so that sums of products are exact whichever kernel adds them.
Tensor small_integers(Span<std::int64_t> shape, unsigned seed, Device device);

/// Keeps a stream busy for tens of milliseconds, while the host runs ahead.
class Delay {
 public:
  explicit Delay(Device gpu);

  /// On the current stream.
  void queue() const;

 private:
  Tensor ballast_;
};

}  // namespace assay::property::runtime
