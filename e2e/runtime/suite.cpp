#include "e2e/runtime/suite.hpp"

#include <nlohmann/json.hpp>

#include "e2e/runtime/names.hpp"

namespace assay::property::runtime {
namespace {

using harness::DType;
using harness::Status;
using harness::Verdict;

constexpr std::array kDTypes = {DType::f32};

Verdict probe(harness::Session& session, std::string_view name) {
  if (session.settings().device.type != harness::DeviceType::cuda) {
    return {.status = Status::skip, .message = "no GPU in this run: it needs --device cuda"};
  }
  harness::Json request;
  request["do"] = "runtime";
  request["probe"] = name;
  const harness::Outcome outcome = session.subject().request(request);
  if (outcome.problem) {
    return {.status = outcome.problem->status,
            .cause = std::string(name),
            .message = outcome.problem->message};
  }
  Verdict verdict;
  for (const std::string& damage : outcome.damage) {
    verdict.fail("damage", damage);
  }
  return verdict;
}

}  // namespace

std::vector<harness::Check> checks() {
  std::vector<harness::Check> list;
  list.reserve(kProbeNames.size());
  for (const ProbeName& name : kProbeNames) {
    list.push_back({.suite = "runtime",
                    .name = std::string(name.check),
                    .topic = {"runtime", name.topic, kDTypes},
                    .run = [name](harness::Session& session) {
                      session.record(DType::f32, probe(session, name.check));
                    }});
  }
  return list;
}

}  // namespace assay::property::runtime
