#include "cli/commands/serve.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/installation.hpp"
#include "harness/case/case_file.hpp"
#include "harness/judge/grading.hpp"
#include "harness/judge/judge.hpp"
#include "harness/process/channel.hpp"
#include "harness/support/hardware.hpp"
#include "harness/tensor/array_json.hpp"
#include "reports/formats/ranking_text.hpp"
#include "reports/store/run_files.hpp"

namespace assay::cli {
namespace {

/// Unlike an answer's, its shape has no limit, since only a sample of the elements is sent.
Expected sampled_output(const Field& request) {
  const Field independence = request["independence"];
  Expected expected{.name = request["name"].text(),
                    .dtype = dtype_from_json(request["got"]["dtype"]),
                    .shape = request["shape"].integers(),
                    .want = array_from_json(request["want"]),
                    .bound = array_from_json(request["bound"]),
                    .independence = {{independence["mean"].real(), independence["rms"].real()}}};
  if (const auto spread = request.find("spread")) {
    expected.spread = array_from_json(*spread);
  }
  const Array positions = array_from_json(request["positions"]);
  for (std::int64_t index = 0; index < positions.size(); ++index) {
    expected.sample.push_back(positions.integer(index));
  }
  return expected;
}

Json judge_sample(const Field& request) {
  Verdict verdict;
  judge_elements(sampled_output(request), array_from_json(request["got"]), verdict);
  Json reply = {{"unjudged", verdict.unjudged}, {"worst_ratio", verdict.worst_ratio}};
  if (is_failure(verdict.status)) {
    reply.update({{"cause", verdict.cause},
                  {"message", verdict.message},
                  {"severity", name_of(severity_of(verdict, nullptr))}});
  }
  return reply;
}

Json write_results(const Field& request) {
  Json environment = request["environment"].json();
  environment["assay"] = installation::version();
  if (!environment.contains("hardware")) {
    environment["hardware"] = hardware_of(Json::object(), Device{});
  }
  const reports::StoredRun run =
      reports::write_run(request["folder"].text(), {{"format", reports::kResultsFormat},
                                                    {"environment", environment},
                                                    {"results", request["results"].json()}});
  return {{"failures", reports::failures_text(run)}};
}

/// What the independent reference says of outputs that a watched call gave.
Json confirm(const Field& request, Reference& reference) {
  const Case test = read_case_file(request["file"].text()).at(0).test;
  Answer answer = reference.answer(test, affordable_effort(test));
  if (answer.rejected) {
    return {{"error", *answer.rejected}};
  }
  const Outcome outcome = outcome_from_json(request);
  std::erase_if(answer.outputs,
                [&](const Expected& output) { return outcome.find(output.name) == nullptr; });
  const Verdicts verdicts = judge(test, answer, outcome);
  const Verdict* failure = first_failure(verdicts);
  return {{"message", failure == nullptr ? Json() : Json(failure->message)}};
}

Json reply_to(const Field& request, std::optional<Reference>& reference) {
  const std::string& action = request["do"].text();
  if (action == "judge") {
    return judge_sample(request);
  }
  if (action == "write") {
    return write_results(request);
  }
  if (action == "prepare") {
    const auto chosen = request.find("folder");
    const Path folder =
        chosen ? Path(chosen->text()) : reports::new_folder_in(request["parent"].text());
    reports::prepare_folder(folder);
    return {{"folder", folder.string()}};
  }
  if (action != "confirm") {
    request["do"].fail_expecting("judge, prepare, write or confirm");
  }
  if (!reference) {
    reference.emplace(Reference::command(installation::python(), installation::reference_folder()),
                      Seconds(SubjectFlags().timeout_seconds));
  }
  return confirm(request, *reference);
}

}  // namespace

Exit serve(const ServeFlags& /*flags*/) {
  Channel channel(STDIN_FILENO);
  std::optional<Reference> reference;
  try {
    while (true) {
      const Json request = channel.receive();
      Json reply;
      try {
        reply = reply_to(Field(request), reference);
      } catch (const std::exception& error) {
        reply = {{"error", error.what()}};
      }
      channel.send(reply);
    }
  } catch (const Channel::Closed&) {
    return Exit::held;
  }
}

}  // namespace assay::cli
