#include <nlohmann/json.hpp>
#include <optional>

#include "e2e/models/recipe.hpp"
#include "e2e/nn/trainer.hpp"
#include "e2e/worker/stand_ins.hpp"
#include "harness/tensor/array_json.hpp"
#include "perf/workloads/filled.hpp"
#include "perf/workloads/workload.hpp"

namespace assay::perf {
namespace {

Tensor upload(const Tensors& tensors, const Field& values) {
  return Tensor(tensors.upload(array_from_json(values)).release());
}

/// Until the end of the request, a subject with only `base` functions can train too.
void add_stand_ins() { install_api(e2e::with_stand_ins(install_api({}))); }

void fill_with_tile(const Tensor& weight, const Tensor& tile) {
  const Tensor flat = weight.flatten(0, -1);
  const std::int64_t rest = flat.numel() % tile.numel();
  const std::int64_t whole = flat.numel() - rest;
  flat.narrow(0, 0, whole).reshape({-1, tile.numel()}).copy_(tile);
  if (rest > 0) {
    flat.narrow(0, whole, rest).copy_(tile.narrow(0, 0, rest));
  }
}

/// Steps on one batch, which start over before the gradients can fade into subnormals.
class Training : public Workload {
 public:
  Training(const Tensors& tensors, const Field& description)
      : digest_steps_(description["digest_steps"].integer()),
        restart_after_(description["restart_after"].integer()) {
    for (const Field& weight : description["weights"].items()) {
      weights_.add(weight["name"].text(),
                   empty(weight["shape"].integers(), assay::DType::f32, device_of(tensors)));
      tiles_.push_back(upload(tensors, weight["tile"]));
    }
    for (const Field& values : description["batch"].items()) {
      batch_.add(values["name"].text(), upload(tensors, values));
    }
    fill_weights();
    const nn::Recipe& recipe = nn::recipe_named(description["model"].text());
    model_ = recipe.build(weights_);
    trainer_.emplace(*model_, weights_, nn::TrainerSettings{recipe.optimizer});
    if (description["graph"].json().get<bool>()) {
      captured_.emplace(*trainer_, batch_);
    }
  }

  void repeat(std::string_view /*side*/, std::int64_t count) override {
    add_stand_ins();
    for (; count > 0; --count) {
      step();
    }
  }

  /// The loss after a few steps.
  double digest(std::string_view side) override {
    add_stand_ins();
    const auto first = step().item<double>();
    repeat(side, digest_steps_ - 1);
    const auto last = model_->loss(batch_).item<double>();
    if (!(last < first)) {
      throw Refusal(fmt::format("expected the loss to fall from {} but received {}", first, last));
    }
    return last;
  }

 private:
  void fill_weights() const {
    const NoGrad no_grad;
    for (std::size_t index = 0; index < tiles_.size(); ++index) {
      fill_with_tile(weights_.tensors()[index], tiles_[index]);
    }
  }

  Tensor step() {
    if (steps_ == restart_after_) {
      steps_ = 0;
      fill_weights();
      trainer_->optimizer().reset();
    }
    ++steps_;
    return captured_ ? captured_->replay() : trainer_->step(batch_);
  }

  std::int64_t digest_steps_;
  std::int64_t restart_after_;
  std::int64_t steps_ = 0;
  std::vector<Tensor> tiles_;
  nn::NamedTensors weights_;
  nn::NamedTensors batch_;
  std::unique_ptr<nn::Model> model_;
  std::optional<nn::Trainer> trainer_;
  std::optional<nn::CapturedStep> captured_;
};

}  // namespace

std::unique_ptr<Workload> make_training_workload(const Tensors& tensors, const Field& description) {
  return std::make_unique<Training>(tensors, description);
}

}  // namespace assay::perf
