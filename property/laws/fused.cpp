// A fused Adam step equals the same step composed of the subject's elementwise ops.

#include <cmath>

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

/// One parameter's tensors, in the working dtype.
struct State {
  Operand param;
  Operand grad;
  Operand exp_avg;
  Operand exp_avg_sq;
};

/// One parameter's part of a call of any of the Adam ops.
class UnfusedStep {
 public:
  UnfusedStep(Hearing& hearing, std::size_t index)
      : hearing_(&hearing), call_(&hearing.test()), index_(index) {}

  void compare_with(const Outcome& own) {
    State state{tensor("param"), tensor("grad"), tensor("exp_avg"), tensor("exp_avg_sq")};
    if (control("found_inf") != 1.0) {
      if (const std::optional<double> scale = control("grad_scale")) {
        state.grad = with_scalar("div_scalar", state.grad, *scale);
      }
      update(state);
    }
    compare(own, "param", state.param);
    compare(own, "exp_avg", state.exp_avg);
    compare(own, "exp_avg_sq", state.exp_avg_sq);
    if (call_->args.contains("grad_scale")) {
      compare(own, "grad", state.grad);
    }
  }

 private:
  void update(State& state) {
    Operand grad = state.grad;
    const double decay = call_->arg<double>("weight_decay");
    if (decay > 0 && call_->op == "fused_adam_") {
      grad = with_tensor("add", grad, scaled(state.param, decay));
    } else if (decay > 0) {
      state.param = scaled(state.param, 1 - (argument<double>("lr") * decay));
    }
    const double beta1 = call_->arg<double>("beta1");
    const double beta2 = call_->arg<double>("beta2");
    const auto step = static_cast<double>(argument<std::int64_t>("step"));
    state.exp_avg = blended(state.exp_avg, grad, beta1);
    state.exp_avg_sq = blended(state.exp_avg_sq, with_tensor("mul", grad, grad), beta2);
    const Operand mean = scaled(state.exp_avg, 1 / (1 - std::pow(beta1, step)));
    const Operand mean_square = scaled(state.exp_avg_sq, 1 / (1 - std::pow(beta2, step)));
    const Operand rms = hearing_->result_of("sqrt", {{"t", mean_square}});
    const Operand divisor = with_scalar("add_scalar", rms, call_->arg<double>("eps"));
    const Operand change = scaled(with_tensor("div", mean, divisor), argument<double>("lr"));
    state.param = with_tensor("sub", state.param, change);
  }

  void compare(const Outcome& own, const std::string& name, const Operand& values) {
    const std::string output = call_->args.contains(name) ? name : entry_name(name + "s", index_);
    hearing_->compare(own, {output, converted(values, argument<Operand>(name).dtype)}, "unfused");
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

  [[nodiscard]] std::optional<double> control(const std::string& name) const {
    const auto value = call_->args.find(name);
    if (value == call_->args.end() || std::holds_alternative<Absent>(value->second)) {
      return std::nullopt;
    }
    return std::get<Operand>(value->second).reals().at(0);
  }

  Operand with_tensor(const char* op, const Operand& a, const Operand& b) {
    return hearing_->result_of(op, {{"a", a}, {"b", b}});
  }

  Operand with_scalar(const char* op, const Operand& t, double scalar) {
    return hearing_->result_of(op, {{"t", t}, {"scalar", scalar}});
  }

  Operand scaled(const Operand& t, double factor) { return with_scalar("mul_scalar", t, factor); }

  Operand blended(const Operand& average, const Operand& value, double beta) {
    const Operand kept = scaled(average, beta);
    return with_tensor("add", kept, scaled(value, 1 - beta));
  }

  Hearing* hearing_;
  const Case* call_;
  std::size_t index_;
};

bool applies_to(const Signature& op) { return op.find_param("beta1") != nullptr; }

bool fits(const Case& call) { return call.then.empty() && call.joins.empty() && is_tame(call); }

void hear(Hearing& hearing) {
  const Case& test = hearing.test();
  const Outcome own = hearing.run(test);
  const std::size_t count = test.args.contains("params") ? test.arg<Operands>("params").size() : 1;
  for (std::size_t index = 0; index < count; ++index) {
    UnfusedStep(hearing, index).compare_with(own);
  }
}

}  // namespace

const Law kFused = {.name = "fused",
                    .applies_to = applies_to,
                    .visits = has_ordinary_values,
                    .fits = fits,
                    .hear = hear,
                    .cases = 8};

}  // namespace assay::property::laws
