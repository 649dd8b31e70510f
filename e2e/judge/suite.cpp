#include "e2e/judge/suite.hpp"

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "e2e/judge/training_judge.hpp"
#include "e2e/judge/verdicts.hpp"
#include "e2e/worker/checkpoint.hpp"

namespace assay::e2e {
namespace {

using harness::Check;
using harness::Session;

constexpr std::array kDTypes = {harness::DType::f32, harness::DType::bf16, harness::DType::f16};
constexpr int kTextFormat = 1;

Check make_check(std::string name, const nn::Recipe& recipe, harness::DType dtype,
                 std::function<JudgedRun(Session&)> judge_run) {
  const auto run = [dtype, judge_run = std::move(judge_run)](Session& session) {
    if (!session.wants(dtype)) {
      return;
    }
    const auto [verdicts, losses, reference_losses, complete] = judge_run(session);
    if (!losses.empty()) {
      session.record_series(dtype, kTraining, "loss", losses);
    }
    if (!reference_losses.empty()) {
      session.record_series(dtype, kTraining, "reference_loss", reference_losses);
    }
    for (const harness::Verdict& verdict : verdicts) {
      session.record(dtype, verdict);
    }
  };
  return {"e2e", std::move(name), topic_of(recipe), run};
}

/// A `fresh` run starts from the session's seed instead of the stored one.
Check run_check(const std::shared_ptr<TrainingJudge>& judge, const Run& run, bool fresh) {
  const std::string name = fmt::format("{}{}", fresh ? "fresh_" : "", run.variant.name);
  return make_check(name, *run.recipe, run.variant.dtype, [=](Session& session) {
    const std::uint64_t seed = fresh ? session.seed_for("weights") : kStoredSeed;
    return judge->judge_run(session.subject(), {run.recipe, run.variant, seed});
  });
}

JudgedRun judge_large(Session& session, const TrainingJudge& judge, harness::DType dtype,
                      const harness::Json& request) {
  session.record_note(dtype, kTraining, "the reference does not follow this run");
  return judge.judge_large(request);
}

Check checkpoint_check(const std::shared_ptr<TrainingJudge>& judge, const Options& options) {
  const Checkpoint checkpoint(options.weights);
  std::vector<std::int64_t> text;
  harness::read_json_file(options.cases_folder / "training" / "text.json",
                          [&](const harness::Field& file) {
                            file.require_format(kTextFormat);
                            text = file["tokens"].integers();
                          });
  const nn::Recipe& pythia = nn::recipe_named("pythia");
  harness::Json request = train_request({&pythia, kPlain});
  request["checkpoint"] = absolute(options.weights).string();
  request["text"] = text;
  const bool wraps = std::ranges::any_of(
      text, [&](std::int64_t token) { return token >= checkpoint.config().vocabulary; });
  return make_check("checkpoint", pythia, kPlain.dtype, [=](Session& session) {
    if (wraps) {
      session.record_note(kPlain.dtype, kTraining, "token ids wrap around a smaller vocabulary");
    }
    return judge_large(session, *judge, kPlain.dtype, request);
  });
}

Check full_shape_check(const std::shared_ptr<TrainingJudge>& judge, const Run& run,
                       bool affordable) {
  const harness::DType dtype = run.variant.dtype;
  return make_check(std::string(run.variant.name), *run.recipe, dtype, [=](Session& session) {
    return affordable ? judge_large(session, *judge, dtype, train_request(run))
                      : JudgedRun{{skipped("slow off CUDA; ask for it with --op pythia-70m")}};
  });
}

}  // namespace

harness::Topic topic_of(const nn::Recipe& recipe) { return {"model", recipe.name, kDTypes}; }

std::vector<Check> checks(const Options& options) {
  const auto judge = std::make_shared<TrainingJudge>(options.workers, options.cases_folder);
  std::vector<Check> checks;
  if (!options.weights.empty()) {
    checks.push_back(checkpoint_check(judge, options));
  }
  const nn::Recipe& full_shape = nn::recipe_named("pythia-70m");
  const bool asked = std::ranges::count(options.asked_for, full_shape.name) > 0;
  if (options.thorough || asked) {
    const bool on_cuda = options.workers.subject.device.type == harness::DeviceType::cuda;
    checks.push_back(full_shape_check(judge, {&full_shape, kAutocast}, on_cuda || asked));
  }
  for (const nn::Recipe& recipe : nn::recipes()) {
    for (const Variant& variant : kVariants) {
      checks.push_back(run_check(judge, {&recipe, variant}, /*fresh=*/false));
    }
  }
  if (options.thorough) {
    for (const Variant& variant : {kPlain, kAutocast, kLossScaling}) {
      for (const nn::Recipe& recipe : nn::recipes()) {
        checks.push_back(run_check(judge, {&recipe, variant}, /*fresh=*/true));
      }
    }
  }
  return checks;
}

}  // namespace assay::e2e
