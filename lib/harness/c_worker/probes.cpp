#include "harness/c_worker/probes.hpp"

#include "harness/c_worker/execute.hpp"
#include "harness/c_worker/placed_arguments.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

using Entry = PlacedArguments::Entry;

void spoil_entry(CValue& list, const Spoil& spoil) {
  if (auto* handles = std::get_if<std::vector<AssayTensor>>(&list)) {
    handles->at(spoil.index) = nullptr;
  } else {
    std::get<Integers>(list).at(spoil.index) = spoil.value.value();
  }
}

void spoil_slot(Call& call, const Spoil& spoil) {
  std::int64_t seen = 0;
  for (std::size_t slot = 0; slot < call.origins().size(); ++slot) {
    const auto& [param, role] = call.origins()[slot];
    const bool is_result = role == Call::Origin::Role::result;
    if (param->name == spoil.name && is_result == (spoil.part == Spoil::Part::result) &&
        seen++ == spoil.index) {
      call.slots()[slot] = spoil.value ? Slot(*spoil.value) : Slot(nullptr);
      return;
    }
  }
  throw Error("the call has no C argument {} for {}", spoil.index, spoil.name);
}

void note_changes(const PlacedArguments& arguments, Outcome& outcome) {
  for (const Entry* entry : arguments.entries()) {
    if (const auto damage = entry->placed->damage(/*modified=*/false)) {
      outcome.damage.push_back(entry->name + " " + *damage);
    }
    if (entry->param->grad_modified && entry->placed->gradient() != entry->placed->operand().grad) {
      outcome.damage.push_back(gradient_name(entry->name) + " was changed");
    }
  }
}

}  // namespace

Outcome probe_build_info(const Tensors& tensors) {
  return watch(tensors, [&](Outcome&) { (void)tensors.library().get(&Api::build_info); });
}

Outcome probe_aliasing(const Tensors& tensors, const Case& test, double marker) {
  return watch(tensors, [&](Outcome& outcome) {
    const PlacedArguments arguments(tensors, test);
    const CValues values = arguments.c_values(0);
    const std::vector<CallResult> results = Call(tensors, test.signature(), values).run();
    const auto read_results = [&](bool overwritten) {
      for (const auto& [name, value] : results) {
        if (const auto* tensor = std::get_if<TensorHandle>(&value)) {
          outcome.outputs.push_back(
              {overwritten ? name_after_overwriting(name) : name, tensors.download(tensor->get())});
        }
      }
    };
    read_results(/*overwritten=*/false);
    for (const Entry* entry : arguments.entries()) {
      tensors.library().call(&Api::fill_, entry->placed->get(), marker);
    }
    read_results(/*overwritten=*/true);
  });
}

Outcome probe_refusal(const Tensors& tensors, const Case& test, const std::optional<Spoil>& spoil) {
  return watch(tensors, [&](Outcome& outcome) {
    const PlacedArguments arguments(tensors, test);
    CValues values = arguments.c_values(0);
    if (spoil && spoil->part == Spoil::Part::entry) {
      spoil_entry(values.at(spoil->name), *spoil);
    }
    Call call(tensors, test.signature(), values);
    if (spoil && spoil->part != Spoil::Part::entry) {
      spoil_slot(call, *spoil);
    }
    try {
      call.run();
    } catch (const Refusal&) {
      note_changes(arguments, outcome);
      throw;
    }
  });
}

}  // namespace assay::harness
