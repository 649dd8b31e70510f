#include "harness/process/description.hpp"

#include <limits>
#include <nlohmann/json.hpp>

#include "harness/case/case_json.hpp"
#include "harness/support/error.hpp"
#include "harness/tensor/array_json.hpp"

namespace assay::harness {
namespace {

/// `name_in` refuses a misspelt item, which would otherwise only go unjudged.
template <class Name>
Description::Names names_from(const std::optional<Field>& list, Name name_in) {
  if (!list) {
    return std::nullopt;
  }
  Description::Names::value_type names;
  for (const Field& item : list->items()) {
    names.emplace(name_in(item));
  }
  return names;
}

bool is_listed(const Description::Names& names, std::string_view name) {
  return !names || names->contains(name);
}

Description read_description(const Field& reply) {
  if (reply["protocol"].integer() != kProtocolVersion) {
    reply["protocol"].fail_expecting(std::to_string(kProtocolVersion));
  }
  Description description{
      .name = reply["name"].text(),
      .ops = names_from(reply.find("ops"), [](const Field& op) { return op_from_json(op).name; }),
      .dtypes = names_from(reply.find("dtypes"),
                           [](const Field& dtype) { return name_of(dtype_from_json(dtype)); }),
      .requests =
          names_from(reply.find("requests"), [](const Field& name) { return name.text(); })};
  description.versions[description.name] = reply["version"].text();
  if (const std::optional<Field> uses = reply.find("uses")) {
    for (const std::string& library : uses->keys()) {
      description.versions[library] = (*uses)[library].text();
    }
  }
  if (const std::optional<Field> layouts = reply.find("layouts")) {
    if (!layouts->json().is_boolean()) {
      layouts->fail_expecting("true or false");
    }
    description.takes_layouts = layouts->json().get<bool>();
  }
  if (const std::optional<Field> takes = reply.find("takes")) {
    for (const std::string& key : takes->texts()) {
      description.takes.insert(key);
    }
  }
  if (const std::optional<Field> lacks = reply.find("lacks")) {
    for (const std::string& dtype : lacks->keys()) {
      description.lacks[dtype] = (*lacks)[dtype].text();
    }
  }
  if (const auto conventions = reply.find("conventions");
      conventions && !conventions->items().empty()) {
    for (const Field& convention : conventions->items()) {
      if (convention["says"].text().empty() || convention["source"].text().empty()) {
        convention.fail("needs to say what it is, and where that is documented");
      }
    }
    description.conventions = std::make_shared<const Json>(conventions->json());
  }
  if (const std::optional<Field> cases = reply.find("cases_per_op")) {
    description.cases_per_op = cases->integer_in(1, std::numeric_limits<std::int32_t>::max());
  }
  if (const std::optional<Field> ops = reply.find("ops_per_run")) {
    description.ops_per_run = ops->integer_in(1, std::numeric_limits<std::int32_t>::max());
  }
  return description;
}

}  // namespace

std::optional<std::string> Description::lack_for(const Case& test) const {
  if (!is_listed(ops, test.op)) {
    return "the subject does not list this op";
  }
  if (has_overlap(test) && !takes.contains("within")) {
    return "the subject takes no tensors that overlap";
  }
  if (test.copies && !takes.contains("copies")) {
    return "the subject cannot repeat a case's tensors";
  }
  std::set<DType> needed = {test.dtype()};
  if (const auto code = test.args.find("dtype"); code != test.args.end()) {
    needed.insert(dtype_with_code(std::get<std::int64_t>(code->second)).value_or(test.dtype()));
  }
  for (const Named<const Operand>& input : operands_of(test)) {
    needed.insert(input.operand->dtype);
    if (!takes_layouts && input.operand->layout) {
      return "the subject takes no strides or offsets";
    }
  }
  for (const DType dtype : needed) {
    if (!lists(dtype)) {
      return fmt::format("the subject does not list {}", name_of(dtype));
    }
  }
  return std::nullopt;
}

bool Description::lists(DType dtype) const {
  return dtypes ? dtypes->contains(name_of(dtype)) : is_common(dtype);
}

bool Description::serves(std::string_view request) const {
  return request == "run" || (requests && (requests->contains(request) || requests->contains("*")));
}

Description description_from_json(const Json& reply) {
  try {
    return read_description(Field(reply));
  } catch (const Error& error) {
    throw Error("the subject's reply to describe: {}", error.what());
  }
}

}  // namespace assay::harness
