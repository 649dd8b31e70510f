#include "harness/c_worker/placed_arguments.hpp"

#include <algorithm>
#include <utility>

#include "harness/case/output_names.hpp"
#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

constexpr std::int64_t kLstmMode = 2;
constexpr std::int64_t kGruMode = 3;

std::vector<AssayTensor> handles_of(const std::vector<PlacedArguments::Entry>& entries) {
  return mapped(entries, [](const auto& entry) { return entry.placed->get(); });
}

std::vector<const Operand*> guests_of(const Case& test, const std::string& host) {
  std::vector<const Operand*> guests;
  for (const Named<const Operand>& input : operands_of(test)) {
    if (input.operand->within == host) {
      guests.push_back(input.operand);
    }
  }
  return guests;
}

template <class Item>
std::vector<Item> joined(const std::vector<Item>& list, const Integers& joins,
                         std::size_t call_index) {
  std::vector<Item> kept;
  for (std::size_t index = 0; index < list.size(); ++index) {
    if (joins.empty() || std::cmp_less_equal(joins[index], call_index)) {
      kept.push_back(list[index]);
    }
  }
  return kept;
}

}  // namespace

PlacedArguments::PlacedArguments(const Tensors& tensors, const Case& test)
    : tensors_(&tensors), test_(&test) {
  replace(test.args);
}

void PlacedArguments::replace(const Arguments& args) {
  // In the signature's order, so that a repeat comes after the tensor that it names.
  for (const Param& param : test_->signature().params) {
    if (const auto given = args.find(param.name); given != args.end()) {
      place(param, given->second);
    }
  }
}

void PlacedArguments::place(const Param& param, const Value& value) {
  Argument& argument = arguments_[param.name] = {&value, {}};
  if (const auto* list = std::get_if<Operands>(&value)) {
    for (std::size_t index = 0; index < list->size(); ++index) {
      place_tensor(entry_name(param.name, index), param, (*list)[index]);
    }
  } else if (param.type == Type::tensor && std::holds_alternative<Operand>(value)) {
    place_tensor(std::string(param.name), param, std::get<Operand>(value));
  }
  if (param.type == Type::rnn_params) {
    create_rnn_params(argument.tensors);
  }
}

void PlacedArguments::place_tensor(std::string name, const Param& param, const Operand& operand) {
  Entry entry{std::move(name), &param};
  bool is_tracked = false;
  if (!operand.within.empty()) {
    entry.placed = std::make_shared<PlacedOperand>(
        *arguments_.at(operand.within).tensors.front().placed, operand);
  } else if (operand.same_as.empty()) {
    const auto guests = param.modified && !param.is_list() ? guests_of(*test_, entry.name)
                                                           : std::vector<const Operand*>();
    entry.placed = std::make_shared<PlacedOperand>(*tensors_, operand, guests);
  } else {
    const std::vector<Entry>& earlier = arguments_.at(stem(operand.same_as)).tensors;
    const Entry& source = *std::ranges::find(earlier, operand.same_as, &Entry::name);
    entry.placed = source.placed;
    is_tracked = wants_gradient(source);
  }
  if (!is_tracked &&
      (wants_gradient(entry) || (param.grad_modified && has_gradients(operand.dtype)))) {
    entry.placed->require_gradient(param.modified);
  }
  if (test_->copies && std::ranges::count(test_->copies->arguments, entry.name) > 0) {
    entry.placed->repeat(test_->copies->count);
  }
  arguments_.at(param.name).tensors.push_back(std::move(entry));
}

bool PlacedArguments::wants_gradient(const Entry& entry) const {
  return !test_->upstream.empty() && harness::wants_gradient(*entry.param, entry.placed->operand());
}

void PlacedArguments::create_rnn_params(const std::vector<Entry>& weights) {
  // The weights get their values only afterwards, as from an optimizer: a snapshot would show.
  overwrite(weights, /*with_zeros=*/true);
  const std::vector<AssayTensor> handles = handles_of(weights);
  const Library& library = tensors_->library();
  const auto release = library.get(&Api::rnn_params_free);
  AssayRnnParams created = nullptr;
  library.call(&Api::rnn_params_create, never_null(handles.data()), std::ssize(handles),
               test_->args.contains("c_0") ? kLstmMode : kGruMode,
               test_->arg<std::int64_t>("num_layers"), test_->arg<std::int64_t>("batch_first") != 0,
               /*flatten=*/false, &created);
  rnn_params_ = {created, release};
  overwrite(weights, /*with_zeros=*/false);
}

void PlacedArguments::overwrite(const std::vector<Entry>& weights, bool with_zeros) const {
  const Library& library = tensors_->library();
  const Api& api = library.api();
  if (api.copy_ == nullptr || api.no_grad_guard_new == nullptr) {
    return;
  }
  const Owned<AssayNoGradGuard> no_grad(api.no_grad_guard_new(),
                                        library.get(&Api::no_grad_guard_delete));
  for (const Entry& weight : weights) {
    const Array& values = weight.placed->operand();
    // A view whose elements overlap cannot be written to.
    if (!weight.placed->operand().layout) {
      const TensorHandle source =
          tensors_->upload(with_zeros ? Array::zeros(values.dtype, values.shape) : values);
      library.call(&Api::copy_, weight.placed->get(), source.get(), /*non_blocking=*/0);
    }
  }
}

std::vector<const PlacedArguments::Entry*> PlacedArguments::entries() const {
  std::vector<const Entry*> all;
  for (const Param& param : test_->signature().params) {
    if (param.in_case) {
      for (const Entry& entry : arguments_.at(param.name).tensors) {
        all.push_back(&entry);
      }
    }
  }
  return all;
}

CValues PlacedArguments::c_values(std::size_t call_index) const {
  CValues values;
  for (const Param& param : test_->signature().params) {
    if (param.in_case) {
      values[param.name] = c_value(param, call_index);
    }
  }
  return values;
}

CValue PlacedArguments::c_value(const Param& param, std::size_t call_index) const {
  const auto& [value, entries] = arguments_.at(param.name);
  const Integers& joins = test_->joins;
  switch (param.type) {
    case Type::rnn_params:
      return Slot(rnn_params_.get());
    case Type::bytes:
      return std::span(std::get<Operand>(*value).bytes);
    case Type::tensor:
      if (param.is_list()) {
        return joined(handles_of(entries), joins, call_index);
      }
      return Slot(entries.empty() ? nullptr : entries.front().placed->get());
    case Type::f64:
      if (param.is_list()) {
        return joined(std::get<Reals>(*value), joins, call_index);
      }
      return Slot(std::get<double>(*value));
    default:
      if (param.is_list()) {
        return joined(std::get<Integers>(*value), joins, call_index);
      }
      return Slot(std::get<std::int64_t>(*value));
  }
}

}  // namespace assay::harness
