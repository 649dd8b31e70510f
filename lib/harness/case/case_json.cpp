#include "harness/case/case_json.hpp"

#include <fmt/ranges.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "harness/case/repeated_tensors.hpp"
#include "harness/support/error.hpp"
#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

constexpr std::int64_t kLargestStorage = std::int64_t{1} << 28;
constexpr int kMostThreads = 256;

Layout layout_from_json(const Field& tensor, const Array& values) {
  Layout layout{row_major_strides(values.shape)};
  if (const auto offset = tensor.find("offset")) {
    layout.offset = offset->integer_in(0, kLargestStorage);
  }
  const auto strides = tensor.find("strides");
  if (!strides) {
    return layout;
  }
  layout.strides.clear();
  for (const Field& stride : strides->items()) {
    layout.strides.push_back(stride.integer_in(0, kLargestStorage));
  }
  if (layout.strides.size() != values.shape.size()) {
    strides->fail_expecting(fmt::format("a list of {}, one for each dim,", values.shape.size()));
  }
  if (storage_extent(values.shape, layout) > kLargestStorage) {
    strides->fail(fmt::format("reach past the limit of {} elements", kLargestStorage));
  }
  Array unified = values;
  unify_overlaps(unified, layout);
  if (unified != values) {
    tensor["data"].fail("gives different values to elements that the strides put in one place");
  }
  return layout;
}

bool is_nested(const Json& data) {
  return data.is_array() && !data.empty() && data.front().is_array();
}

/// A gradient or a tangent.
std::optional<Array> companion_from_json(const std::optional<Field>& field, const Array& tensor) {
  if (!field) {
    return std::nullopt;
  }
  field->allow_only({"dtype", "shape", "data"});
  Array values = array_from_json(*field);
  if (values.shape != tensor.shape || values.dtype != tensor.dtype) {
    field->fail("needs the shape and dtype of its tensor");
  }
  return values;
}

Operand operand_from_json(const Field& field) {
  if (!field.json().is_object()) {
    field.fail_expecting(R"(a tensor such as {"dtype": "f32", "shape": [2], "data": [1, 2]})");
  }
  if (const auto source = field.find("same_as")) {
    // The reference is sent the values too.
    if (!field.find("data") || !field["data"].json().is_binary()) {
      field.allow_only({"same_as"});
    }
    if (source->text().empty()) {
      source->fail_expecting("the name of an earlier tensor");
    }
    return {.same_as = source->text()};
  }
  field.allow_only({"dtype", "shape", "data", "strides", "offset", "grad", "same_as", "within",
                    "requires_grad", "tangent"});
  if (!field.find("shape") && is_nested(field["data"].json())) {
    field.fail("needs `shape`, because its data is nested");
  }
  Operand operand{array_from_json(field)};
  if (field.find("strides") || field.find("offset")) {
    operand.layout = layout_from_json(field, operand);
  }
  operand.grad = companion_from_json(field.find("grad"), operand);
  operand.tangent = companion_from_json(field.find("tangent"), operand);
  if (const auto host = field.find("within")) {
    operand.within = host->text();
  }
  if (const auto tracked = field.find("requires_grad")) {
    if (!tracked->json().is_boolean()) {
      tracked->fail_expecting("true or false");
    }
    operand.frozen = !tracked->json().get<bool>();
  }
  return operand;
}

std::int64_t integer_from_json(const Field& field, Type type) {
  if (type == Type::flag) {
    return field.json().is_boolean() ? std::int64_t{field.json().get<bool>()}
                                     : field.integer_in(0, 1);
  }
  if (type == Type::dtype) {
    const auto dtype =
        field.json().is_string() ? dtype_from_json(field) : dtype_with_code(field.integer());
    if (!dtype) {
      field.fail_expecting("a dtype's name or code");
    }
    return static_cast<std::int64_t>(*dtype);
  }
  using Limits = std::numeric_limits<std::int32_t>;
  return type == Type::i32 ? field.integer_in(Limits::min(), Limits::max()) : field.integer();
}

Value value_from_json(const Field& field, const Param& param) {
  if (param.optional && field.json().is_null()) {
    return Absent{};
  }
  if (param.type == Type::rnn_params || (param.type == Type::tensor && param.is_list())) {
    return mapped(field.items(), operand_from_json);
  }
  if (param.holds_tensors()) {
    return operand_from_json(field);
  }
  if (!param.is_list()) {
    return param.type == Type::f64 ? Value(field.real()) : integer_from_json(field, param.type);
  }
  if (param.extent == Extent::fixed &&
      (!field.json().is_array() || std::ssize(field.json()) != param.fixed_length)) {
    field.fail_expecting(fmt::format("a list of {}", param.fixed_length));
  }
  if (param.type != Type::f64) {
    return field.integers();
  }
  return mapped(field.items(), &Field::real);
}

std::vector<std::string_view> argument_names(const Signature& op) {
  std::vector<std::string_view> names;
  for (const Param& param : op.params) {
    if (param.in_case) {
      names.push_back(param.name);
    }
  }
  return names;
}

/// The arguments that `field` names, and no others.
Arguments arguments_from_json(const Field& field, const Signature& op) {
  field.allow_only(argument_names(op));
  Arguments args;
  for (const std::string& name : field.keys()) {
    args[name] = value_from_json(field[name], *op.find_param(name));
  }
  return args;
}

/// The C function takes one length for several lists, so it would read past a shorter one.
void require_shared_lengths(const Field& field, const Signature& op, const Arguments& args) {
  const auto size_of = [&](const Param& param) {
    return list_size(args.find(param.name)->second).value_or(0);
  };
  const Param* first = nullptr;
  for (const Param& param : op.params) {
    if (!param.in_case || !param.is_list() || param.type == Type::bytes) {
      continue;
    }
    const bool shares = param.extent == Extent::counted || param.extent == Extent::implied;
    if (first == nullptr) {
      first = &param;
    } else if (shares && size_of(param) != size_of(*first)) {
      field.fail(fmt::format("{} has {} entries but {} has {}", param.name, size_of(param),
                             first->name, size_of(*first)));
    }
  }
}

/// "linear takes input, weight, [bias]", and what its row says of them.
std::string usage_of(const Signature& op) {
  std::vector<std::string> names;
  for (const std::string_view name : argument_names(op)) {
    names.push_back(op.find_param(name)->optional ? fmt::format("[{}]", name) : std::string(name));
  }
  return fmt::format("{} takes {}: {}", op.name, fmt::join(names, ", "), op.meaning);
}

Arguments first_call_from_json(const Field& field, const Signature& op) try {
  Arguments args = arguments_from_json(field, op);
  for (const Param& param : op.params) {
    if (param.in_case && !args.contains(param.name)) {
      if (!param.optional) {
        field.fail(fmt::format("{} needs the argument '{}'", op.name, param.name));
      }
      args[std::string(param.name)] = Absent{};
    }
  }
  require_shared_lengths(field, op, args);
  return args;
} catch (const Error& error) {
  throw Error("{}\n{}", error.what(), usage_of(op));
}

void resolve_repeats(const Field& field, Case& test) {
  for_each_argument(test, [&](const std::string&, const Value& value) {
    for (const Operand& operand : operands_in(value)) {
      if (!test.then.empty() && !operand.same_as.empty()) {
        field.fail("has both `same_as` and `then`");
      }
    }
  });
  if (!update_repeats(test)) {
    field.fail("has a `same_as` that names no earlier tensor argument with values of its own");
  }
}

void check_overlaps(const Field& field, const Case& test) {
  if (!has_overlap(test)) {
    return;
  }
  Case updated = test;
  if (!update_overlaps(updated)) {
    field.fail("has a `within` that names no earlier tensor of its dtype which the op writes to");
  }
  for (const auto& [name, param, operand] : operands_of(test)) {
    const auto others = operands_of(updated);
    if (operand->bytes != std::ranges::find(others, name, &Named<Operand>::name)->operand->bytes) {
      field.fail(
          fmt::format("gives {} other values than {} where they overlap", name, operand->within));
    }
  }
  if (!test.upstream.empty() || !test.then.empty()) {
    field.fail("has `within` beside `upstream` or `then`");
  }
}

void check_gradient_requests(const Field& field, const Case& test) {
  if (test.upstream.empty()) {
    return;
  }
  const auto operands = operands_of(test);
  bool wants_any = false;
  bool freezes_any = false;
  for (const auto& [name, param, operand] : operands) {
    const bool wanted = param != nullptr && wants_gradient(*param, *operand);
    if (operand->tangent && (!wanted || !operand->same_as.empty())) {
      field.fail(fmt::format("has a tangent for {}, which gets no gradient of its own", name));
    }
    wants_any = wants_any || wanted;
    freezes_any = freezes_any || operand->frozen;
  }
  if (freezes_any && !wants_any) {
    field.fail("has `upstream`, but no tensor that requires a gradient");
  }
}

Copies copies_from_json(const Field& field, const Case& test) {
  constexpr std::int64_t kMostCopies = std::int64_t{1} << 33;
  field.allow_only({"count", "arguments"});
  Copies copies{field["count"].integer_in(1, kMostCopies), field["arguments"].texts()};
  for (const Field& name : field["arguments"].items()) {
    const auto value = test.args.find(name.text());
    const auto* operand = value == test.args.end() ? nullptr : std::get_if<Operand>(&value->second);
    if (operand == nullptr || operand->rank() == 0 || test.signature().results.empty()) {
      name.fail_expecting("a tensor argument with dims, of an op that returns its results,");
    }
  }
  return copies;
}

void read_trajectory(const Field& field, Case& test) {
  if (const auto calls = field.find("then")) {
    for (const Field& call : calls->items()) {
      test.then.push_back(arguments_from_json(call, test.signature()));
      for (const auto& [name, value] : test.then.back()) {
        if (list_size(value) != list_size(test.args.at(name))) {
          call[name].fail("has another number of entries than in the first call");
        }
      }
    }
  }
  if (const auto joins = field.find("joins")) {
    test.joins = joins->integers();
    for (const auto& [name, value] : test.args) {
      if (list_size(value).value_or(test.joins.size()) != test.joins.size()) {
        joins->fail(fmt::format("needs one entry for each of {}", name));
      }
    }
  }
}

struct ValueWriter {
  Encoding encoding;

  Json operator()(Absent /*absent*/) const { return nullptr; }
  Json operator()(std::int64_t value) const { return value; }
  Json operator()(double value) const {
    return encoding == Encoding::text ? real_to_json(value) : Json(value);
  }

  Json operator()(const Operand& operand) const {
    if (!operand.same_as.empty() && encoding == Encoding::text) {
      return {{"same_as", operand.same_as}};
    }
    Json json = array_to_json(operand, encoding);
    if (!operand.same_as.empty()) {
      json["same_as"] = operand.same_as;
    }
    if (operand.layout) {
      json["strides"] = operand.layout->strides;
      if (operand.layout->offset != 0) {
        json["offset"] = operand.layout->offset;
      }
    }
    if (operand.grad) {
      json["grad"] = array_to_json(*operand.grad, encoding);
    }
    if (operand.tangent) {
      json["tangent"] = array_to_json(*operand.tangent, encoding);
    }
    if (!operand.within.empty()) {
      json["within"] = operand.within;
    }
    if (operand.frozen) {
      json["requires_grad"] = false;
    }
    return json;
  }

  template <class Item>
  Json operator()(const std::vector<Item>& items) const {
    return mapped(items, *this);
  }

  Json operator()(const Arguments& args) const {
    Json json = Json::object();
    for (const auto& [name, value] : args) {
      json[name] = std::visit(*this, value);
    }
    return json;
  }
};

}  // namespace

const Signature& op_from_json(const Field& field) {
  const std::string& name = field.text();
  try {
    const Signature& op = signature_of(name);
    if (op.kind == Kind::runtime) {
      throw Error("{} is a runtime function, which has no cases", name);
    }
    return op;
  } catch (const Error& error) {
    field.fail(error.what());
  }
}

Case case_from_json(const Field& field) {
  const Signature& op = op_from_json(field["op"]);
  Case test{std::string(op.name), first_call_from_json(field["args"], op)};
  if (const auto upstream = field.find("upstream")) {
    if (!op.differentiable()) {
      upstream->fail(fmt::format("{} has no differentiable argument", op.name));
    }
    test.upstream = upstream->json().is_array() ? mapped(upstream->items(), operand_from_json)
                                                : Operands{operand_from_json(*upstream)};
  }
  read_trajectory(field, test);
  resolve_repeats(field, test);
  check_overlaps(field, test);
  check_gradient_requests(field, test);
  if (const auto copies = field.find("copies")) {
    test.copies = copies_from_json(*copies, test);
  }
  if (const auto threads = field.find("threads")) {
    test.threads = static_cast<int>(threads->integer_in(1, kMostThreads));
  }
  if (const auto seed = field.find("seed")) {
    test.seed = seed->integer();
  }
  return test;
}

Json case_to_json(const Case& test, Encoding encoding) {
  const ValueWriter write{encoding};
  Json json;
  json["op"] = test.op;
  json["args"] = write(test.args);
  if (encoding == Encoding::text && test.upstream.size() == 1) {
    json["upstream"] = write(test.upstream.front());
  } else if (!test.upstream.empty()) {
    json["upstream"] = write(test.upstream);
  }
  if (!test.then.empty()) {
    json["then"] = write(test.then);
  }
  if (!test.joins.empty()) {
    json["joins"] = test.joins;
  }
  if (test.threads != 1) {
    json["threads"] = test.threads;
  }
  if (test.copies) {
    json["copies"] = {{"count", test.copies->count}, {"arguments", test.copies->arguments}};
  }
  if (test.seed) {
    json["seed"] = *test.seed;
  }
  return json;
}

}  // namespace assay::harness
