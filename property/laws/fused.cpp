// A fused part of a training step equals the same part composed of the subject's plainer ops.

#include <cmath>

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

const std::string& formula_of(const Case& call) {
  return call.signature().about(Trait::fuses).front().text();
}

/// One parameter's part of a call of an optimizer or of `unscale_grads_`, in the working dtype.
class UnfusedStep {
 public:
  UnfusedStep(LawCheck& check, const Outcome& own, std::size_t index)
      : check_(&check), own_(&own), call_(&check.test()), index_(index) {}

  void compare_adam() {
    Operand param = tensor("param");
    Operand grad = tensor("grad");
    Operand exp_avg = tensor("exp_avg");
    Operand exp_avg_sq = tensor("exp_avg_sq");
    if (!is_skipped()) {
      if (const std::optional<double> scale = number("grad_scale")) {
        grad = with_scalar("div_scalar", grad, *scale);
      }
      const bool is_coupled = formula_of(*call_) == "adam";
      const Operand slope = is_coupled ? decayed(grad, param) : grad;
      if (const double decay = call_->arg<double>("weight_decay"); !is_coupled && decay > 0) {
        param = scaled(param, 1 - (lr() * decay));
      }
      exp_avg = blended(exp_avg, slope, call_->arg<double>("beta1"));
      exp_avg_sq =
          blended(exp_avg_sq, with_tensor("mul", slope, slope), call_->arg<double>("beta2"));
      param = with_tensor("sub", param, adam_change(exp_avg, exp_avg_sq));
    }
    compare("param", param);
    compare("exp_avg", exp_avg);
    compare("exp_avg_sq", exp_avg_sq);
    if (call_->args.contains("grad_scale")) {
      compare("grad", grad);
    }
  }

  void compare_sgd() {
    const Operand param = tensor("param");
    Operand direction = decayed(tensor("grad"), param);
    if (const double momentum = call_->arg<double>("momentum"); momentum != 0) {
      const Operand buffer = tensor("momentum_buffer");
      direction = with_tensor("add", scaled(buffer, momentum), direction);
      compare("momentum_buffer", is_skipped() ? buffer : direction);
    }
    compare("param", is_skipped() ? param : with_tensor("sub", param, scaled(direction, lr())));
  }

  void compare_unscaling() {
    compare("grad", with_scalar("div_scalar", tensor("grad"), *number("scale")));
  }

 private:
  Operand adam_change(const Operand& exp_avg, const Operand& exp_avg_sq) {
    const auto unbiased = [&](const Operand& average, const char* beta) {
      return scaled(average, 1 / (1 - std::pow(call_->arg<double>(beta), step())));
    };
    const Operand mean = unbiased(exp_avg, "beta1");
    const Operand rms = check_->result_of("sqrt", {{"t", unbiased(exp_avg_sq, "beta2")}});
    const Operand divisor = with_scalar("add_scalar", rms, call_->arg<double>("eps"));
    return scaled(with_tensor("div", mean, divisor), lr());
  }

  /// It reads no number on the host.
  [[nodiscard]] bool is_capturable() const {
    const Param* rate = call_->signature().find_param("lr");
    return rate != nullptr && rate->holds_tensors();
  }

  [[nodiscard]] bool is_skipped() const {
    const double found_inf = number("found_inf").value_or(0);
    return is_capturable() ? found_inf != 0 : found_inf == 1;
  }

  [[nodiscard]] double lr() const {
    return is_capturable() ? *number("lr") : argument<double>("lr");
  }

  /// The number of this step, from 1.
  [[nodiscard]] double step() const {
    return is_capturable() ? argument<Operand>("step").reals().at(0) + 1
                           : static_cast<double>(argument<std::int64_t>("step"));
  }

  void compare(const std::string& name, const Operand& values) {
    const std::string output = call_->args.contains(name) ? name : entry_name(name + "s", index_);
    check_->compare(*own_, {output, converted(values, argument<Operand>(name).dtype)}, "unfused");
  }

  /// The argument `name`, or this parameter's entry of the list of those.
  template <class T>
  [[nodiscard]] const T& argument(const std::string& name) const {
    return call_->args.contains(name) ? call_->arg<T>(name)
                                      : call_->arg<std::vector<T>>(name + "s")[index_];
  }

  [[nodiscard]] Operand tensor(const std::string& name) const {
    const auto& operand = argument<Operand>(name);
    return converted(operand, working_dtype(operand.dtype));
  }

  /// The value of a tensor of one element, if the call has it.
  [[nodiscard]] std::optional<double> number(const std::string& name) const {
    const auto value = call_->args.find(name);
    if (value == call_->args.end() || std::holds_alternative<Absent>(value->second)) {
      return std::nullopt;
    }
    return std::get<Operand>(value->second).reals().at(0);
  }

  Operand with_tensor(const char* op, const Operand& a, const Operand& b) {
    return check_->result_of(op, {{"a", a}, {"b", b}});
  }

  Operand with_scalar(const char* op, const Operand& t, double scalar) {
    return check_->result_of(op, {{"t", t}, {"scalar", scalar}});
  }

  Operand scaled(const Operand& t, double factor) { return with_scalar("mul_scalar", t, factor); }

  Operand decayed(const Operand& grad, const Operand& param) {
    const double decay = call_->arg<double>("weight_decay");
    return decay > 0 ? with_tensor("add", grad, scaled(param, decay)) : grad;
  }

  Operand blended(const Operand& average, const Operand& value, double beta) {
    const Operand kept = scaled(average, beta);
    return with_tensor("add", kept, scaled(value, 1 - beta));
  }

  LawCheck* check_;
  const Outcome* own_;
  const Case* call_;
  std::size_t index_;
};

/// `clip_grad_norm` reads the norm on the host, which `clip_grads_` must do without.
void compare_clipping(LawCheck& check, const Outcome& own) {
  Operands params = check.test().arg<Operands>("grads");
  for (Operand& param : params) {
    param.grad = Array(param);
  }
  const Outcome on_host = check.run(
      {"clip_grad_norm", {{"params", params}, {"max_norm", check.test().args.at("max_norm")}}});
  const DType norm_dtype = check.output(own, "result").dtype;
  check.compare(own, {"result", converted(check.output(on_host, "result"), norm_dtype)},
                "from clip_grad_norm");
  for (std::size_t index = 0; index < params.size(); ++index) {
    const Array& clipped = check.output(on_host, gradient_name(entry_name("params", index)));
    check.compare(own, {entry_name("grads", index), clipped}, "from clip_grad_norm");
  }
}

bool fits_fused(const Case& call) {
  return call.then.empty() && call.joins.empty() && is_tame(call);
}

void check_fused(LawCheck& check) {
  const Case& test = check.test();
  const Outcome own = check.run(test);
  if (formula_of(test) == "clipping") {
    compare_clipping(check, own);
    return;
  }
  const std::size_t count = test.args.contains("grads") ? test.arg<Operands>("grads").size() : 1;
  for (std::size_t index = 0; index < count; ++index) {
    UnfusedStep step(check, own, index);
    if (formula_of(test) == "unscaling") {
      step.compare_unscaling();
    } else if (formula_of(test) == "sgd") {
      step.compare_sgd();
    } else {
      step.compare_adam();
    }
  }
}

}  // namespace

const Law kFused = {.name = "fused",
                    .applies_to = has<Trait::fuses>,
                    .visits = has_ordinary_values,
                    .fits = fits_fused,
                    .run = check_fused,
                    .cases = 8};

}  // namespace assay::property::laws
