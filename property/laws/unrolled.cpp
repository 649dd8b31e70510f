// A sequence RNN equals its cell called step by step and layer by layer, forward and backward.

#include <array>

#include "property/laws/law.hpp"

namespace assay::property::laws {
namespace {

constexpr std::int64_t kMostSteps = 40;
constexpr std::array kWeightNames = {"w_ih", "w_hh", "b_ih", "b_hh"};

/// What one state is called at the start of a sequence, in a cell, and at the end.
struct StateNames {
  const char* initial;
  const char* in_cell;
  const char* final;
};
constexpr std::array<StateNames, 2> kStates = {{{"h_0", "hx", "h_n"}, {"c_0", "cx", "c_n"}}};

std::int64_t time_dim(const Case& call) {
  return call.arg<std::int64_t>("batch_first") != 0 ? 1 : 0;
}

/// The sum is in the dtype of `first`.
Operand sum_of(Operand first, const Array& second) {
  require_shape(second, first.shape);
  for (std::int64_t index = 0; index < first.size(); ++index) {
    first.set(index, first.real(index) + second.real(index));
  }
  return first;
}

class Unrolling {
 public:
  explicit Unrolling(LawCheck& check)
      : check_(&check),
        test_(&check.test()),
        own_(check.run(*test_)),
        is_lstm_(test_->args.contains("c_0")),
        weights_name_(test_->args.contains("rp") ? "rp" : "params"),
        time_dim_(time_dim(*test_)),
        cells_(test_->arg<std::int64_t>("num_layers")) {}

  void forward() {
    Operands sequence = steps_of(test_->arg<Operand>("input"));
    for (std::int64_t layer = 0; layer < std::ssize(cells_); ++layer) {
      forward_layer(layer, sequence);
    }
    compare_steps("output", sequence);
  }

  void backward() {
    Operands sequence = steps_of(test_->upstream.front());
    for (std::int64_t layer = std::ssize(cells_) - 1; layer >= 0; --layer) {
      backward_layer(layer, sequence);
    }
    compare_steps(gradient_name("input"), sequence);
  }

 private:
  /// Replaces the layer's inputs by its outputs.
  void forward_layer(std::int64_t layer, Operands& sequence) {
    Case cell{.op = test_->signature().about(Trait::unrolls).front().text(),
              .threads = test_->threads};
    for (std::size_t index = 0; index < kWeightNames.size(); ++index) {
      const Operand& weight = test_->arg<Operands>(weights_name_).at(weight_index(layer, index));
      cell.args[kWeightNames[index]] = converted(weight, working_dtype(weight.dtype));
    }
    for (const StateNames& state : states()) {
      cell.args[state.in_cell] = matrix_at(test_->arg<Operand>(state.initial), 0, layer);
    }
    for (Operand& step : sequence) {
      cell.args["input"] = step;
      cells_[layer].push_back(cell);
      const Outcome outcome = check_->run(cell);
      step = {check_->output(outcome, is_lstm_ ? "h" : "result")};
      cell.args["hx"] = step;
      if (is_lstm_) {
        cell.args["cx"] = Operand{check_->output(outcome, "c")};
      }
    }
    for (const StateNames& state : states()) {
      compare_matrix(state.final, 0, layer, cell.arg<Operand>(state.in_cell));
    }
  }

  /// Replaces the gradients of the layer's outputs by those of its inputs.
  void backward_layer(std::int64_t layer, Operands& sequence) {
    Operands carried = final_state_gradients(layer);
    Operands weight_gradients;
    for (const char* name : kWeightNames) {
      const Shape& shape = cells_[layer].front().arg<Operand>(name).shape;
      weight_gradients.push_back({Array::zeros(DType::f64, shape)});
    }
    for (std::int64_t step = std::ssize(cells_[layer]) - 1; step >= 0; --step) {
      Case& cell = cells_[layer][step];
      cell.upstream = carried;
      cell.upstream.front() = sum_of(carried.front(), sequence.at(step));
      const Outcome outcome = check_->run(cell);
      const auto gradient = [&](const char* name) {
        return Operand{check_->output(outcome, gradient_name(name))};
      };
      sequence[step] = gradient("input");
      for (std::size_t index = 0; index < carried.size(); ++index) {
        carried[index] = gradient(kStates[index].in_cell);
      }
      for (std::size_t index = 0; index < kWeightNames.size(); ++index) {
        weight_gradients[index] = sum_of(weight_gradients[index], gradient(kWeightNames[index]));
      }
    }
    for (std::size_t index = 0; index < carried.size(); ++index) {
      compare_matrix(gradient_name(kStates[index].initial), 0, layer, carried[index]);
    }
    for (std::size_t index = 0; index < kWeightNames.size(); ++index) {
      compare(gradient_name(entry_name(weights_name_, weight_index(layer, index))),
              weight_gradients[index], std::nullopt);
    }
  }

  [[nodiscard]] Operands final_state_gradients(std::int64_t layer) const {
    Operands gradients;
    for (const StateNames& state : states()) {
      const std::size_t output = 1 + gradients.size();
      const Array zeros = Array::zeros(test_->dtype(), test_->arg<Operand>(state.initial).shape);
      const Array& all = output < test_->upstream.size() ? test_->upstream[output] : zeros;
      gradients.push_back(matrix_at(all, 0, layer));
    }
    return gradients;
  }

  [[nodiscard]] std::span<const StateNames> states() const {
    return std::span(kStates).first(is_lstm_ ? 2 : 1);
  }

  static std::size_t weight_index(std::int64_t layer, std::size_t index) {
    return (layer * kWeightNames.size()) + index;
  }

  /// One step or one layer of a tensor of three dims, in the working dtype.
  static Operand matrix_at(const Array& stack, std::int64_t dim, std::int64_t index) {
    Operand matrix = converted(slice(stack, dim, index), working_dtype(stack.dtype));
    matrix.shape.erase(matrix.shape.begin() + dim);
    return matrix;
  }

  [[nodiscard]] Operands steps_of(const Array& sequence) const {
    Operands steps;
    for (std::int64_t step = 0; step < sequence.shape[dim_of(sequence.shape, time_dim_)]; ++step) {
      steps.push_back(matrix_at(sequence, time_dim_, step));
    }
    return steps;
  }

  void compare_steps(const std::string& name, const Operands& sequence) {
    for (std::int64_t step = 0; step < std::ssize(sequence); ++step) {
      compare_matrix(name, time_dim_, step, sequence[step]);
    }
  }

  void compare_matrix(const std::string& name, std::int64_t dim, std::int64_t index,
                      const Array& matrix) {
    compare(name, matrix, slice_positions(check_->output(own_, name).shape, dim, index));
  }

  void compare(const std::string& name, const Array& values, std::optional<Integers> positions) {
    check_->compare(own_, {name, converted(values, test_->dtype()), std::move(positions)},
                    "from the cell unrolled");
  }

  LawCheck* check_;
  const Case* test_;
  Outcome own_;
  bool is_lstm_;
  std::string weights_name_;
  std::int64_t time_dim_;
  /// The call of each layer and step.
  std::vector<std::vector<Case>> cells_;
};

bool fits_unrolled(const Case& call) {
  const Shape& shape = call.arg<Operand>("input").shape;
  return shape.size() == 3 && shape[time_dim(call)] <= kMostSteps &&
         call.arg<std::int64_t>("num_layers") > 0 && !has_empty_tensor(call) && is_tame(call);
}

void check_unrolled(LawCheck& check) {
  Unrolling unrolling(check);
  unrolling.forward();
  if (!check.test().upstream.empty()) {
    unrolling.backward();
  }
}

}  // namespace

const Law kUnrolled = {.name = "unrolled",
                       .applies_to = has<Trait::unrolls>,
                       .visits = has_ordinary_values,
                       .fits = fits_unrolled,
                       .run = check_unrolled,
                       .cases = 6};

}  // namespace assay::property::laws
