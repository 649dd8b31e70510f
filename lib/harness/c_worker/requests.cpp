#include "harness/c_worker/requests.hpp"

#include <nlohmann/json.hpp>

#include "harness/c_worker/execute.hpp"
#include "harness/c_worker/probes.hpp"
#include "harness/c_worker/soak.hpp"
#include "harness/case/case_json.hpp"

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

}  // namespace

Outcome ask_for_build_info(Subject& subject) {
  Json message;
  message["do"] = "build_info";
  return subject.request(message);
}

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
    Json& json = message["spoil"];
    json["name"] = spoil->name;
    json["part"] = static_cast<int>(spoil->part);
    json["index"] = spoil->index;
    if (spoil->value) {
      json["value"] = *spoil->value;
    }
  }
  return subject.request(message);
}

Outcome soak(Subject& subject, std::int64_t calls) {
  Json message;
  message["do"] = "soak";
  message["calls"] = calls;
  return subject.request(message);
}

std::optional<Outcome> answer_request(const Tensors& tensors, const Field& request) {
  const std::string& action = request["do"].text();
  if (action == "build_info") {
    return probe_build_info(tensors);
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
