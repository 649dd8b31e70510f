#include "e2e/worker/watch.hpp"

#include <array>
#include <utility>

#include "e2e/worker/protocol.hpp"
#include "harness/c_worker/transfer_watch.hpp"

namespace assay::e2e {
namespace {

// In the order of nn::Phase.
constexpr std::array<std::string_view, 3> kPhaseNames = {"forward", "backward", "the optimizer"};

Watch* current_watch = nullptr;
decltype(Api::free_tensor) subjects_release = nullptr;

}  // namespace

Watch::Watch(const harness::Tensors& tensors, Api api, harness::Outcome& outcome)
    : tensors_(&tensors), outcome_(&outcome) {
  current_watch = this;
  subjects_release = std::exchange(api.free_tensor, release);
  install_api(api);
}

Watch::~Watch() {
  install_api(tensors_->library().api());
  current_watch = nullptr;
}

void Watch::release(AssayTensor tensor) {
  if (current_watch != nullptr && !current_watch->phase_.empty()) {
    current_watch->see_intermediate(tensor);
  }
  subjects_release(tensor);
}

void Watch::see_intermediate(AssayTensor tensor) {
  require_on_device(tensor, "an intermediate result of ", phase_);
  const auto dtype = harness::dtype_with_code(tensors_->library().api().dtype(tensor));
  saw_half_ = saw_half_ || (dtype && is_half(*dtype));
}

void Watch::require_on_device(AssayTensor tensor, std::string_view what, std::string_view which) {
  if (outcome_->misplaced.empty() && !is_on_device(*tensors_, tensor)) {
    outcome_->misplaced.push_back(at_step(step_, what, which));
  }
}

void Watch::observe(std::string_view phase, const std::function<void()>& work) {
  phase_ = phase;
  watch_transfers(*tensors_, phase, outcome_->transfers, work);
  phase_ = {};
}

void Watch::observe(nn::Phase phase, const std::function<void()>& work) {
  // Here the last step's gradients are gone and no activation exists, so nothing should vary.
  if (phase == nn::Phase::forward && step_ > 0) {
    measure_resources();
  }
  observe(kPhaseNames.at(static_cast<std::size_t>(phase)), work);
}

void Watch::measure_resources() {
  const Api& api = tensors_->library().api();
  if (api.live_tensor_count != nullptr) {
    keep_count(output::kLiveHandles, live_tensor_count());
  }
  const harness::Device device = tensors_->device();
  try {
    const std::uint64_t bytes =
        device_allocated_bytes({static_cast<DeviceType>(device.type), device.index});
    keep_count(output::kDeviceBytes, static_cast<std::int64_t>(bytes));
  } catch (const Error& error) {
    // The CPU's allocator keeps no count, and a plug-in's need not.
    if (!harness::Refusal(error.what()).unsupported()) {
      throw;
    }
  }
}

void Watch::inspect(const nn::NamedTensors& weights, const nn::Trainer& trainer) {
  for (const std::string& name : weights.names()) {
    require_on_device(weights[name].handle(), "the weight ", name);
    if (const Tensor gradient = weights[name].grad(); gradient.defined()) {
      require_on_device(gradient.handle(), output::kGradientOf, name);
    } else {
      outcome_->damage.push_back(at_step(step_, name, " has no gradient"));
    }
  }
  for (const Tensor& tensor : trainer.state()) {
    require_on_device(tensor.handle(), "a part of the optimizer's state", "");
  }
}

void Watch::require_half_activations() {
  if (!std::exchange(saw_half_, false)) {
    outcome_->damage.push_back(at_step(step_, "autocast left no activation in a half type"));
  }
}

void Watch::keep(std::string_view what, std::string_view weight, harness::Array values) {
  outcome_->outputs.push_back({at_step(step_, what, weight), std::move(values)});
}

void Watch::keep(std::string_view what, std::string_view weight, const Tensor& tensor) {
  if (tensor.defined()) {
    keep(what, weight, tensors_->download(tensor.handle()));
  }
}

void Watch::keep_count(std::string_view what, std::int64_t count) {
  keep(what, "",
       harness::Array::of(harness::DType::i64, {}, std::array{static_cast<double>(count)}));
}

}  // namespace assay::e2e
