#include <algorithm>

#include "harness/case/case_file.hpp"
#include "harness/case/case_json.hpp"
#include "harness/support/error.hpp"
#include "perf/benchmarks/benchmark.hpp"
#include "reports/formats/text.hpp"

namespace assay::perf {
namespace {

constexpr std::size_t kLongestName = 400;

bool has_gradient(const Named<const Operand>& tensor) {
  return tensor.param != nullptr && tensor.param->differentiable && is_float(tensor.operand->dtype);
}

/// The output that every side sums up, to show that they all do the same work.
std::string output_to_digest(const Case& test) {
  const Signature& op = test.signature();
  const std::vector<Named<const Operand>> tensors = operands_of(test);
  if (!test.upstream.empty()) {
    return gradient_name(std::ranges::find_if(tensors, has_gradient)->param->name);
  }
  if (op.results.empty()) {
    for (const Param& param : op.params) {
      if (param.modified || param.grad_modified) {
        return param.modified ? std::string(param.name) : gradient_name(param.name);
      }
    }
  }
  return "result";
}

Json workload_of(const Case& test) {
  const std::vector<Param>& params = test.signature().params;
  Json workload = {{"kind", "op"},
                   {"case", case_to_json(test, Encoding::binary)},
                   {"digest_of", output_to_digest(test)},
                   {"takes_bytes", std::ranges::count(params, Type::bytes, &Param::type) > 0},
                   {"differentiable", Json::array()}};
  for (const Param& param : params) {
    if (param.differentiable) {
      workload["differentiable"].push_back(param.name);
    }
  }
  return workload;
}

void require_repeatable(const Case& test) {
  if (!test.then.empty()) {
    throw Error("then: a benchmark repeats one call, so it cannot have further ones");
  }
  if (test.upstream.empty()) {
    return;
  }
  if (test.upstream.size() > 1 || test.signature().results.empty()) {
    throw Error("upstream: a benchmark takes the gradient of one result, and none in place");
  }
  if (std::ranges::none_of(operands_of(test), has_gradient)) {
    throw Error("upstream: this call of {} has no gradients", test.op);
  }
}

Benchmark benchmark_of(std::string name, Case call) {
  require_repeatable(call);
  const auto test = std::make_shared<const Case>(std::move(call));
  // Beside the harness's tenth of a microsecond, a small call would flatter the direct one.
  constexpr std::int64_t kFewestForAten = 1 << 16;
  const bool suits_aten = test->upstream.empty() && input_elements(*test) >= kFewestForAten;
  return {.name = std::move(name),
          .topic = &test->signature(),
          .peers = suits_aten ? Peers{"raw", "aten", "pytorch"} : Peers{"raw", "pytorch"},
          .workload = [test] { return workload_of(*test); },
          .test = test};
}

/// On one line, with single spaces and nothing that JSON or a terminal would take amiss.
std::string as_name(const std::string& bytes) {
  std::string text = reports::clipped(bytes, kLongestName);
  const auto both_spaces = [](char left, char right) { return left == ' ' && right == ' '; };
  text.erase(std::ranges::unique(text, both_spaces).begin(), text.end());
  return text;
}

}  // namespace

std::vector<Benchmark> own_op_benchmarks(const Path& folder, const NameFilter& is_wanted) {
  std::vector<Benchmark> benchmarks;
  for (const Path& file : files_in(folder, ".json")) {
    // Filling the tensors takes a second, so the name is read first.
    read_json_file(file, [&](const Field& document) {
      for (const Field& item : document["cases"].items()) {
        const std::string name = fmt::format("op/{}/{}{}", item["op"].text(), item["about"].text(),
                                             item.find("upstream") ? "/backward" : "");
        if (is_wanted(name)) {
          benchmarks.push_back(benchmark_of(name, typed_case_from_json(item).test));
        }
      }
    });
  }
  return benchmarks;
}

std::vector<Benchmark> case_benchmarks(const Path& file) {
  std::vector<Benchmark> benchmarks;
  for (TypedCase& typed : read_case_file(file)) {
    const Case& test = typed.test;
    const std::string name =
        as_name(fmt::format("{}/{} {} {}{}", file.stem().string(), test.op, name_of(test.dtype()),
                            describe_arguments(test), test.upstream.empty() ? "" : "/backward"));
    try {
      benchmarks.push_back(benchmark_of("case/" + name, std::move(typed.test)));
    } catch (const Error& error) {
      throw Error("{}: {}", file.string(), error.what());
    }
  }
  return benchmarks;
}

}  // namespace assay::perf
