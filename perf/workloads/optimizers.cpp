#include <cmath>
#include <map>
#include <vector>

#include "perf/workloads/filled.hpp"
#include "perf/workloads/workload.hpp"

namespace assay::perf {
namespace {

std::vector<Tensor> filled_list(const Tensors& tensors, const Field& shapes, double value) {
  std::vector<Tensor> list;
  for (const Field& shape : shapes.items()) {
    list.push_back(full(shape.integers(), value, assay::DType::f32, device_of(tensors)));
  }
  return list;
}

/// One element of a parameter, with its gradient and moments.
struct AdamElement {
  double parameter;
  double gradient;
  double first_moment;
  double second_moment;
};

/// AdamW in the middle of a run. Its gradients stay, so its moments settle at normal numbers.
class OptimizerStep : public Workload {
 public:
  OptimizerStep(const Tensors& tensors, const Field& description)
      : update_(update_for(description["style"])),
        lr_(description["optimizer"]["lr"].real()),
        beta1_(description["optimizer"]["beta1"].real()),
        beta2_(description["optimizer"]["beta2"].real()),
        eps_(description["optimizer"]["eps"].real()),
        decay_(description["optimizer"]["weight_decay"].real()),
        step_(description["steps"].integer()),
        start_{description["parameter"].real(), description["gradient"].real(),
               description["first_moment"].real(), description["second_moment"].real()},
        parameters_(filled_list(tensors, description["shapes"], start_.parameter)),
        gradients_(filled_list(tensors, description["shapes"], start_.gradient)),
        first_moments_(filled_list(tensors, description["shapes"], start_.first_moment)),
        second_moments_(filled_list(tensors, description["shapes"], start_.second_moment)),
        lr_on_device_(full({}, lr_, assay::DType::f32, device_of(tensors))) {
    while (steps_on_device_.size() < parameters_.size()) {
      steps_on_device_.push_back(full_like(lr_on_device_, static_cast<double>(step_)));
    }
  }

  void repeat(std::string_view /*side*/, std::int64_t count) override {
    for (; count > 0; --count) {
      ++step_;
      (this->*update_)();
    }
  }

  /// How far one step lowers the parameters.
  double digest(std::string_view side) override {
    repeat(side, 1);
    const double first = std::lerp(start_.gradient, start_.first_moment, beta1_);
    const double second =
        std::lerp(start_.gradient * start_.gradient, start_.second_moment, beta2_);
    const double mean = first / (1 - std::pow(beta1_, step_));
    const double mean_square = second / (1 - std::pow(beta2_, step_));
    const double fall = lr_ * (decay_ * start_.parameter + mean / (std::sqrt(mean_square) + eps_));
    checked_filling(first_moments_, first, "the first moments");
    checked_filling(second_moments_, second, "the second moments");
    return start_.parameter -
           checked_filling(parameters_, start_.parameter - fall, "the parameters");
  }

 private:
  using Update = void (OptimizerStep::*)() const;

  static Update update_for(const Field& style) {
    const std::map<std::string_view, Update> updates = {{"per-tensor", &OptimizerStep::per_tensor},
                                                        {"batched", &OptimizerStep::batched},
                                                        {"fused", &OptimizerStep::fused},
                                                        {"capturable", &OptimizerStep::capturable}};
    if (!updates.contains(style.text())) {
      style.fail_expecting("per-tensor, batched, fused or capturable");
    }
    return updates.at(style.text());
  }

  void per_tensor() const {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      adam_step(parameters_[i], gradients_[i], first_moments_[i], second_moments_[i], lr_, beta1_,
                beta2_, eps_, decay_, step_);
    }
  }

  void batched() const {
    adam_step_batched(parameters_, gradients_, first_moments_, second_moments_,
                      std::vector(parameters_.size(), lr_), beta1_, beta2_, eps_, decay_, step_);
  }

  void fused() const {
    fused_adamw_(parameters_, gradients_, first_moments_, second_moments_, lr_, beta1_, beta2_,
                 eps_, decay_, std::vector(parameters_.size(), step_));
  }

  void capturable() const {
    capturable_adamw_(parameters_, gradients_, first_moments_, second_moments_, steps_on_device_,
                      lr_on_device_, beta1_, beta2_, eps_, decay_);
  }

  Update update_;
  double lr_;
  double beta1_;
  double beta2_;
  double eps_;
  double decay_;
  std::int64_t step_;
  AdamElement start_;
  std::vector<Tensor> parameters_;
  std::vector<Tensor> gradients_;
  std::vector<Tensor> first_moments_;
  std::vector<Tensor> second_moments_;
  Tensor lr_on_device_;
  std::vector<Tensor> steps_on_device_;
};

/// The limit falls with every call, so that each one scales.
class Clipping : public Workload {
 public:
  Clipping(const Tensors& tensors, const Field& description)
      : start_(description["gradient"].real()),
        start_norm_(description["norm"].real()),
        shrink_(description["shrink"].real()),
        restart_after_(description["restart_after"].integer()),
        gradients_(filled_list(tensors, description["shapes"], start_)) {}

  void repeat(std::string_view /*side*/, std::int64_t count) override {
    for (; count > 0; --count) {
      if (calls_ == restart_after_) {
        calls_ = 0;
        for (const Tensor& gradient : gradients_) {
          gradient.fill_(start_);
        }
      }
      ++calls_;
      clip_grads_(gradients_, start_norm_ * std::pow(shrink_, calls_));
    }
  }

  /// A gradient after one call.
  double digest(std::string_view side) override {
    repeat(side, 1);
    return checked_filling(gradients_, start_ * shrink_, "the gradients");
  }

 private:
  double start_;
  double start_norm_;
  double shrink_;
  std::int64_t restart_after_;
  std::int64_t calls_ = 0;
  std::vector<Tensor> gradients_;
};

}  // namespace

std::unique_ptr<Workload> make_optimizer_workload(const Tensors& tensors,
                                                  const Field& description) {
  if (description["kind"].text() == "optimizer") {
    return std::make_unique<OptimizerStep>(tensors, description);
  }
  return std::make_unique<Clipping>(tensors, description);
}

}  // namespace assay::perf
