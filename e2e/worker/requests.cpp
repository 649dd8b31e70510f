#include "e2e/worker/requests.hpp"

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>

#include "e2e/worker/checkpoint.hpp"
#include "e2e/worker/planted_faults.hpp"
#include "e2e/worker/protocol.hpp"
#include "e2e/worker/stand_ins.hpp"
#include "e2e/worker/watch.hpp"
#include "harness/c_worker/group.hpp"

namespace assay::e2e {
namespace {

using Execution = Variant::Execution;
using harness::Field;

// A power of two, so that the scale can be put back exactly.
constexpr double kOverflowFactor = 0x1p30;

/// A model and its data, on the device.
struct Setup {
  nn::Recipe recipe;
  nn::NamedTensors weights;
  nn::NamedTensors batch;
};

Setup set_up(const Field& request, Device device) {
  const auto seed = request["seed"].json().get<std::uint64_t>();
  Setup setup;
  if (const auto folder = request.find("checkpoint")) {
    const Checkpoint checkpoint(folder->text());
    setup.recipe = checkpoint.recipe(request["text"].integers());
    setup.weights = checkpoint.weights(device);
  } else {
    setup.recipe = nn::recipe_named(request["model"].text());
    for (const nn::Uniform& weight : setup.recipe.plan.weights) {
      setup.weights.upload(draw(weight, seed), device);
    }
  }
  for (const nn::Values& values : setup.recipe.batch(seed)) {
    setup.batch.upload(values, device);
  }
  return setup;
}

nn::NamedTensors share_of(const nn::NamedTensors& batch, const harness::Membership& member) {
  nn::NamedTensors share;
  for (const std::string& name : batch.names()) {
    share.add(name, batch[name].chunk(member.size, /*dim=*/0).at(member.rank));
  }
  return share;
}

/// Keeps the first gradients, and how far the step has left the weights from their `initial`
/// values.
void keep_tensors(Watch& watch, const nn::NamedTensors& weights,
                  const std::vector<std::vector<float>>& initial) {
  for (std::size_t index = 0; index < initial.size(); ++index) {
    const std::string& name = weights.names()[index];
    const Tensor& weight = weights.tensors()[index];
    if (watch.step() == 1) {
      watch.keep(output::kGradientOf, name, weight.grad());
    }
    std::vector<double> change(initial[index].size());
    std::ranges::transform(weight.to_vector<float>(), initial[index], change.begin(), std::minus());
    watch.keep(output::kChangeOf, name,
               harness::Array::of(harness::DType::f32, weight.shape(), change));
  }
}

/// Takes a trainer's steps in the way of a variant.
class Stepper {
 public:
  Stepper(const harness::Tensors& tensors, const Field& request, const Setup& setup, Watch& watch)
      : variant_(named(kVariants, request["variant"].text())),
        watch_(&watch),
        batch_(setup.batch),
        model_(setup.recipe.build(setup.weights)),
        trainer_(*model_, setup.weights, trainer_settings(setup.recipe, variant_),
                 {[&watch](nn::Phase phase, const auto& work) { watch.observe(phase, work); },
                  [this](const std::vector<Tensor>& gradients) { average(gradients); }}) {
    if (variant_.execution == Execution::graph) {
      captured_.emplace(trainer_, batch_);
    } else if (variant_.execution == Execution::data_parallel) {
      const harness::Membership member = harness::membership_in(request);
      ranks_ = Communicator(join_group(tensors, member).release());
      batch_ = share_of(batch_, member);
    }
  }
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  [[nodiscard]] const nn::Trainer& trainer() const { return trainer_; }

  /// Returns the loss.
  Tensor step() {
    Tensor loss;
    if (captured_) {
      watch_->measure_resources();
      watch_->observe("the replay", [&] { loss = captured_->replay(); });
    } else if (variant_.scales_loss() && watch_->step() == kOverflowStep) {
      trainer_.loss_scale() *= kOverflowFactor;
      loss = trainer_.step(batch_);
      trainer_.loss_scale() /= kOverflowFactor;
    } else {
      loss = trainer_.step(batch_);
    }
    if (is_half(variant_.dtype)) {
      watch_->require_half_activations();
    }
    average({loss});
    return loss;
  }

 private:
  void average(const std::vector<Tensor>& tensors) const {
    if (ranks_.defined()) {
      all_reduce(ranks_, tensors, Reduction::avg);
    }
  }

  Variant variant_;
  Watch* watch_;
  nn::NamedTensors batch_;
  std::unique_ptr<nn::Model> model_;
  nn::Trainer trainer_;
  std::optional<nn::CapturedStep> captured_;
  Communicator ranks_;
};

void train(const harness::Tensors& tensors, const Field& request, Watch& watch) {
  const harness::Device device = tensors.device();
  const Setup setup = set_up(request, {static_cast<DeviceType>(device.type), device.index});
  std::vector<std::vector<float>> initial;
  if (request.json().value("keep_tensors", false)) {
    std::ranges::transform(setup.weights.tensors(), std::back_inserter(initial),
                           &Tensor::to_vector<float>);
  }
  Stepper stepper(tensors, request, setup, watch);
  while (watch.step() < setup.recipe.steps) {
    watch.begin_step();
    const Tensor loss = stepper.step();
    watch.observe(kLossRead, [&] { watch.keep(output::kLoss, "", loss); });
    watch.inspect(setup.weights, stepper.trainer());
    watch.keep(output::kGradientNorm, "", stepper.trainer().gradient_norm());
    watch.keep(output::kLossScale, "", stepper.trainer().loss_scale());
    keep_tensors(watch, setup.weights, initial);
  }
}

harness::Problem problem_at(int step, const harness::Refusal& refusal) {
  if (refusal.unsupported()) {
    return {harness::Status::unsupported, harness::Direction::backward, refusal.what()};
  }
  return {harness::Status::fail, harness::Direction::backward, at_step(step, refusal.what())};
}

}  // namespace

std::optional<harness::Outcome> answer_request(const harness::Tensors& tensors,
                                               const Field& request) {
  if (request["do"].text() != "train") {
    return std::nullopt;
  }
  Api api = with_stand_ins(tensors.library().api());
  std::optional<Planted> planted;
  if (const auto name = request.find("fault")) {
    planted.emplace(named(faults(), name->text()), api);
  }
  harness::Outcome outcome;
  Watch watch(tensors, api, outcome);
  try {
    train(tensors, request, watch);
  } catch (const Error& error) {
    outcome.problem = problem_at(watch.step(), harness::Refusal(error.what()));
  } catch (const harness::Refusal& refusal) {
    outcome.problem = problem_at(watch.step(), refusal);
  }
  return outcome;
}

}  // namespace assay::e2e
