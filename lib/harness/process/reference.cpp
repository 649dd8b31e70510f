#include "harness/process/reference.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/case/case_json.hpp"
#include "harness/judge/answer_json.hpp"
#include "harness/process/heap.hpp"
#include "harness/support/append.hpp"

namespace assay::harness {
namespace {

constexpr std::int64_t kMostThoroughElements = 1 << 14;

Json answer_request(const Case& test, Effort effort,
                    const std::optional<UpstreamPattern>& pattern) {
  Json request;
  request["do"] = "answer";
  request["case"] = case_to_json(test, Encoding::binary);
  request["runs"] = static_cast<int>(effort);
  Json& gradients = request["gradients"] = Json::array();
  for (const Param& param : test.signature().params) {
    if (param.differentiable && (pattern || !test.upstream.empty())) {
      gradients.push_back(param.name);
    }
  }
  request["upstream_pattern"] =
      pattern ? Json{{"values", pattern->values}, {"count", pattern->count}} : Json();
  return request;
}

}  // namespace

Effort affordable_effort(const Case& test) {
  return input_elements(test) > kMostThoroughElements ? Effort::sampled : Effort::thorough;
}

Reference::Reference(Command command, Seconds timeout) : worker_(std::move(command), timeout) {}

Command Reference::command(const std::filesystem::path& python,
                           const std::filesystem::path& source_folder) {
  Command command{{python, "-P", "-m", "assay_reference"},
                  {python_path({source_folder}),
                   // The driver already runs one reference a core.
                   "OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"}};
  append(command.environment, keeping_freed_memory());
  return command;
}

Answer Reference::answer(const Case& test, Effort effort,
                         const std::optional<UpstreamPattern>& pattern) {
  return ask(answer_request(test, effort, pattern));
}

Answer Reference::faulty_answer(const Case& test, Effort effort, const FaultModel& model) {
  Json request = answer_request(test, effort, std::nullopt);
  request["stepwise"] = model.stepwise;
  request["as_if"] = model.as_if;
  return ask(std::move(request));
}

Answer Reference::ask(Json request) {
  if (conventions_) {
    request["conventions"] = *conventions_;
  }
  Json reply;
  try {
    reply = worker_.ask(request);
  } catch (const WorkerLost& lost) {
    throw ReferenceFailure(
        lost.hung ? Status::timeout : Status::crash,
        fmt::format("the reference {}: {}", lost.hung ? "hung" : "crashed", lost.what()));
  }
  const Field field(reply);
  if (const auto error = field.find("error")) {
    throw ReferenceFailure(Status::crash, "the reference raised: " + error->text());
  }
  if (const auto rejected = field.find("rejected")) {
    return {.rejected = rejected->text()};
  }
  return {expected_from_json(field["outputs"])};
}

}  // namespace assay::harness
