#include "harness/c_worker/execute.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/c_worker/placed_arguments.hpp"
#include "harness/c_worker/transfer_watch.hpp"
#include "harness/support/append.hpp"
#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

using Entry = PlacedArguments::Entry;

/// The state of one case between its first upload and its last read-back.
class Execution {
 public:
  Execution(const Tensors& tensors, const Case& test, Outcome& outcome)
      : tensors_(tensors), test_(test), outcome_(outcome), arguments_(tensors, test) {}

  void forward(bool overwrite_input) {
    const char* phase = test_.signature().has(Trait::optimizer) ? "optimizer" : "forward";
    for (std::size_t index = 0; index <= test_.then.size(); ++index) {
      if (index > 0) {
        arguments_.replace(test_.then[index - 1]);
      }
      const CValues values = arguments_.c_values(index);
      Call call(tensors_, test_.signature(), values);
      observe(phase, [&] { results_ = call.run(); });
      if (test_.copies) {
        pick_rows(*test_.copies);
      }
      read_modified();
      if (overwrite_input) {
        fill_first_input();
      }
      if (test_.upstream.empty()) {
        find_damage();
      }
    }
    std::vector<Output> outputs;
    for (const auto& [name, value] : results_) {
      const auto* tensor = std::get_if<TensorHandle>(&value);
      outputs.push_back(
          {name, tensor != nullptr ? read_back(name, tensor->get()) : std::get<Array>(value)});
    }
    append(outputs, std::move(outcome_.outputs));
    outcome_.outputs = std::move(outputs);
  }

  void backward() {
    const std::vector<AssayTensor> outputs = seeded_outputs();
    const std::vector<PlacedOperand> upstream = placed(test_.upstream);
    const Library& library = tensors_.library();
    if (upstream.size() == 1 && library.api().backward_with != nullptr) {
      if (has_history(outputs.front())) {
        observe("backward", [&] {
          library.call(&Api::backward_with, outputs.front(), upstream.front().get());
        });
      }
    } else if (const TensorHandle total = weighted_sum(outputs, upstream);
               has_history(total.get())) {
      observe("backward", [&] { library.call(&Api::backward, total.get()); });
    }
    for (const Entry* entry : arguments_.entries()) {
      if (arguments_.wants_gradient(*entry)) {
        read_gradient(*entry);
      }
    }
    find_damage();
    for (const PlacedOperand& gradient : upstream) {
      note_damage("upstream", gradient.damage(/*modified=*/false));
    }
  }

  /// Gradients, and then their own. `stage` says how far it has come.
  void backward_twice(Direction& stage) {
    std::vector<PlacedOperand> upstream = placed(test_.upstream);
    for (PlacedOperand& gradient : upstream) {
      gradient.require_gradient(/*will_be_modified=*/false);
    }
    std::vector<const Entry*> inputs = arguments_.entries();
    std::erase_if(inputs, [&](const Entry* entry) { return !arguments_.wants_gradient(*entry); });
    const TensorHandle total = weighted_sum(seeded_outputs(), upstream);
    const auto leaves = mapped(inputs, [](const Entry* entry) { return entry->placed->leaf(); });
    const std::vector<CallResult> gradients =
        Call(
            tensors_, signature_of("autograd_grad"),
            {{"t", Slot(total.get())}, {"inputs", leaves}, {"create_graph", Slot(std::int64_t{1})}})
            .run();
    std::vector<AssayTensor> seeded;
    Operands tangents;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      AssayTensor gradient = std::get<TensorHandle>(gradients.at(index).value).get();
      add_output(gradient_name(inputs[index]->name), tensors_.download(gradient));
      if (const std::optional<Array>& tangent = inputs[index]->placed->operand().tangent) {
        seeded.push_back(gradient);
        tangents.push_back({*tangent});
      }
    }
    stage = Direction::second;
    if (const TensorHandle again = weighted_sum(seeded, placed(tangents));
        has_history(again.get())) {
      tensors_.library().call(&Api::backward, again.get());
    }
    for (const Entry* entry : inputs) {
      read_gradient(second_derivative_name(entry->name), *entry->placed);
    }
    for (std::size_t index = 0; index < upstream.size(); ++index) {
      read_gradient(second_derivative_name(entry_name("upstream", index)), upstream[index]);
    }
    find_damage();
  }

 private:
  [[nodiscard]] std::vector<AssayTensor> seeded_outputs() const {
    std::vector<AssayTensor> outputs = output_handles();
    if (outputs.size() < test_.upstream.size()) {
      throw Refusal("there are fewer outputs than upstream gradients");
    }
    return outputs;
  }

  [[nodiscard]] std::vector<PlacedOperand> placed(const Operands& operands) const {
    return mapped(operands,
                  [&](const Operand& operand) { return PlacedOperand(tensors_, operand); });
  }

  /// A gradient need not depend on any tensor, nor an output on one that is not frozen.
  [[nodiscard]] bool has_history(AssayTensor tensor) const {
    const auto requires_grad = tensors_.library().api().requires_grad;
    return requires_grad == nullptr || requires_grad(tensor) != 0;
  }

  void pick_rows(const Copies& copies) {
    for (CallResult& result : results_) {
      auto& whole = std::get<TensorHandle>(result.value);
      const Integers picks =
          copies.picks(tensors_.library().get(&Api::shape)(whole.get(), 0) / copies.count);
      const TensorHandle index = tensors_.upload(
          Array::of(DType::i64, {std::ssize(picks)}, Reals(picks.begin(), picks.end())));
      whole = tensors_.make(&Api::index_select, whole.get(), 0, index.get());
    }
  }

  /// Only the subject's own work goes through here, not the uploads and read-backs around it.
  void observe(std::string_view phase, const std::function<void()>& work) {
    watch_transfers(tensors_, phase, outcome_.transfers, work);
  }

  Array read_back(const std::string& name, AssayTensor output) {
    if (!is_on_device(tensors_, output)) {
      outcome_.misplaced.push_back(name);
    }
    return tensors_.download(output);
  }

  [[nodiscard]] std::vector<AssayTensor> output_handles() const {
    auto handles = mapped(results_, [](const CallResult& result) {
      return std::get<TensorHandle>(result.value).get();
    });
    for (const Entry* entry : arguments_.entries()) {
      if (entry->param->modified) {
        handles.push_back(entry->placed->get());
      }
    }
    return handles;
  }

  [[nodiscard]] TensorHandle weighted_sum(const std::vector<AssayTensor>& outputs,
                                          const std::vector<PlacedOperand>& weights) const {
    TensorHandle total = tensors_.own(nullptr);
    for (std::size_t index = 0; index < weights.size(); ++index) {
      const TensorHandle product = tensors_.make(&Api::mul, outputs[index], weights[index].get());
      TensorHandle term = tensors_.make(&Api::sum, product.get());
      total = total ? tensors_.make(&Api::add, total.get(), term.get()) : std::move(term);
    }
    return total;
  }

  void fill_first_input() const {
    for (const Entry* entry : arguments_.entries()) {
      if (!entry->param->modified) {
        const TensorHandle input = tensors_.make(&Api::detach, entry->placed->get());
        tensors_.library().call(&Api::fill_, input.get(), 1.0);
        return;
      }
    }
  }

  void read_modified() {
    for (const Entry* entry : arguments_.entries()) {
      if (entry->param->modified) {
        add_output(entry->name, read_back(entry->name, entry->placed->get()));
      } else if (entry->param->grad_modified) {
        read_gradient(*entry);
      }
    }
  }

  void read_gradient(const Entry& entry) {
    read_gradient(gradient_name(entry.name), *entry.placed);
  }

  void read_gradient(const std::string& name, const PlacedOperand& tensor) {
    if (const TensorHandle gradient = tensor.gradient_handle()) {
      add_output(name, read_back(name, gradient.get()));
    }
  }

  /// In a trajectory, the states after each call are stacked along a new first dim.
  void add_output(const std::string& name, Array values) {
    if (test_.then.empty()) {
      outcome_.outputs.push_back({name, std::move(values)});
      return;
    }
    values.shape.insert(values.shape.begin(), 1);
    const auto stack = std::ranges::find(outcome_.outputs, name, &Output::name);
    if (stack == outcome_.outputs.end()) {
      outcome_.outputs.push_back({name, std::move(values)});
      return;
    }
    Array& states = stack->values;
    if (values.dtype != states.dtype || values.size() * states.shape.front() != states.size()) {
      throw Refusal(fmt::format("{} changed its shape or dtype between calls", name));
    }
    states.bytes.insert(states.bytes.end(), values.bytes.begin(), values.bytes.end());
    ++states.shape.front();
  }

  void find_damage() {
    const std::vector<const Entry*> entries = arguments_.entries();
    for (const Entry* entry : entries) {
      const bool modified = std::ranges::any_of(entries, [&](const Entry* use) {
        return use->placed == entry->placed && use->param->modified;
      });
      note_damage(entry->name, entry->placed->damage(modified));
    }
  }

  void note_damage(std::string_view name, const std::optional<std::string>& damage) {
    if (damage) {
      outcome_.damage.push_back(fmt::format("{} {}", name, *damage));
    }
  }

  const Tensors& tensors_;
  const Case& test_;
  Outcome& outcome_;
  PlacedArguments arguments_;
  std::vector<CallResult> results_;
};

std::int64_t live_handles(const Api& api) {
  return api.live_tensor_count == nullptr ? 0 : api.live_tensor_count();
}

}  // namespace

void apply_settings(const Library& library, const Case& test) {
  // Resizing the thread pool is slow enough to matter between small cases.
  static int current_threads = 0;
  if (test.threads != current_threads && library.api().set_num_threads != nullptr) {
    library.call(&Api::set_num_threads, test.threads);
    current_threads = test.threads;
  }
  if (test.seed) {
    library.get (&Api::manual_seed)(*test.seed);
  }
}

Outcome watch(const Tensors& tensors, const std::function<void(Outcome&)>& work) {
  const std::int64_t handles_before = live_handles(tensors.library().api());
  Outcome outcome;
  try {
    work(outcome);
  } catch (const Refusal& refusal) {
    outcome.problem = {refusal.unsupported() ? Status::unsupported : Status::fail,
                       Direction::forward, refusal.what()};
  }
  if (const std::int64_t leaked = live_handles(tensors.library().api()) - handles_before) {
    outcome.damage.push_back(fmt::format("the count of live handles changed by {}", leaked));
  }
  return outcome;
}

Outcome execute(const Tensors& tensors, const Case& test, bool overwrite_input) {
  Direction stage = Direction::forward;
  Outcome outcome = watch(tensors, [&](Outcome& growing) {
    apply_settings(tensors.library(), test);
    Execution execution(tensors, test, growing);
    execution.forward(overwrite_input);
    stage = std::min(test.direction(), Direction::backward);
    if (test.direction() == Direction::second) {
      execution.backward_twice(stage);
    } else if (test.direction() == Direction::backward) {
      execution.backward();
    }
  });
  if (outcome.problem) {
    outcome.problem->direction = stage;
  }
  return outcome;
}

}  // namespace assay::harness
