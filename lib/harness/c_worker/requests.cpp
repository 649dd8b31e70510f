#include "harness/c_worker/requests.hpp"

#include <nlohmann/json.hpp>

#include "harness/c_worker/execute.hpp"
#include "harness/c_worker/placed_arguments.hpp"
#include "harness/c_worker/soak.hpp"
#include "harness/case/case_json.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

Json request_on(std::string_view action, const Case& test) {
  Json message;
  message["do"] = action;
  message["case"] = case_to_json(test, Encoding::binary);
  return message;
}

std::optional<Spoil> spoil_in(const Field& request) {
  const std::optional<Field> field = request.find("spoil");
  if (!field) {
    return std::nullopt;
  }
  const auto part = (*field)["part"].integer_in(0, static_cast<int>(Spoil::Part::result));
  Spoil spoil{(*field)["name"].text(), static_cast<Spoil::Part>(part), (*field)["index"].integer()};
  if (const auto value = field->find("value")) {
    spoil.value = value->integer();
  }
  return spoil;
}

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
  for (const auto* entry : arguments.entries()) {
    if (const auto damage = entry->placed->damage(/*modified=*/false)) {
      outcome.damage.push_back(entry->name + " " + *damage);
    }
    if (entry->param->grad_modified && entry->placed->gradient() != entry->placed->operand().grad) {
      outcome.damage.push_back(gradient_name(entry->name) + " was changed");
    }
  }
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
    for (const auto* entry : arguments.entries()) {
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

}  // namespace

Outcome ask_for_build_info(Subject& subject) { return subject.request({{"do", "build_info"}}); }

Outcome run_and_overwrite(Subject& subject, const Case& test, double marker) {
  Json message = request_on("overwrite", test);
  message["marker"] = marker;
  return subject.request(message);
}

std::string name_after_overwriting(const std::string& result) { return "overwritten." + result; }

Outcome run_with_input_overwritten(Subject& subject, const Case& test) {
  return subject.request(request_on("run_with_input_overwritten", test));
}

Outcome run_spoiled(Subject& subject, const Case& test, const std::optional<Spoil>& spoil) {
  Json message = request_on("spoil", test);
  if (spoil) {
    message["spoil"] = {
        {"name", spoil->name}, {"part", static_cast<int>(spoil->part)}, {"index", spoil->index}};
    if (spoil->value) {
      message["spoil"]["value"] = *spoil->value;
    }
  }
  return subject.request(message);
}

Outcome soak(Subject& subject, std::int64_t calls) {
  return subject.request({{"do", "soak"}, {"calls", calls}});
}

std::optional<Outcome> answer_request(const Tensors& tensors, const Field& request) {
  const std::string& action = request["do"].text();
  if (action == "build_info") {
    return watch(tensors, [&](Outcome&) { tensors.library().require("build_info"); });
  }
  if (action == "overwrite") {
    return probe_aliasing(tensors, case_from_json(request["case"]), request["marker"].real());
  }
  if (action == "run_with_input_overwritten") {
    return execute(tensors, case_from_json(request["case"]), /*overwrite_input=*/true);
  }
  if (action == "spoil") {
    return probe_refusal(tensors, case_from_json(request["case"]), spoil_in(request));
  }
  if (action == "soak") {
    return probe_growth(tensors, request["calls"].integer());
  }
  return std::nullopt;
}

}  // namespace assay::harness
