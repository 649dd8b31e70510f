#include "e2e/judge/trajectory.hpp"

#include <nlohmann/json.hpp>

#include "cases/suite/safetensors.hpp"
#include "e2e/worker/messages.hpp"
#include "harness/judge/answer_json.hpp"
#include "harness/support/hash.hpp"
#include "harness/support/message_pack.hpp"

namespace assay::e2e {
namespace {

using harness::Bytes;
using harness::Field;
using harness::Json;
using harness::Path;

constexpr std::string_view kFormat = "1";
constexpr int kNoisyRuns = 32;
constexpr harness::Seconds kLeastTimeout{600};
constexpr std::array kStoredVariants = {kPlain, kAutocast, kLossScaling, kClipping};

/// The reference's request, but for the number of noisy runs.
Json question(const nn::Recipe& recipe, const Variant& variant, std::uint64_t seed) {
  const auto [optimizer, autocast, scaling, max_norm] = trainer_settings(recipe, variant);
  Json json = {{"do", "train"},
               {"model", recipe.name},
               {"steps", recipe.steps},
               {"gradient_folds", kGradientFolds},
               {"change_folds", kChangeFolds}};
  json["optimizer"] = message_of(optimizer);
  for (const nn::Uniform& weight : recipe.plan.weights) {
    json["weights"].push_back(message_of(draw(weight, seed)));
  }
  for (const nn::Values& values : recipe.batch(seed)) {
    json["batch"].push_back(message_of(values));
  }
  if (autocast) {
    json["autocast"] = name_of(variant.dtype);
  }
  if (scaling) {
    json["scaling"] = {{"scale", scaling->scale},
                       {"growth", scaling->growth},
                       {"backoff", scaling->backoff},
                       {"interval", scaling->interval}};
    json["overflow_step"] = kOverflowStep;
  }
  if (max_norm) {
    json["max_norm"] = *max_norm;
  }
  return json;
}

harness::Worker reference_worker(const harness::JobOptions& workers) {
  return {workers.reference, std::max(workers.timeout, kLeastTimeout)};
}

Trajectory ask(harness::Worker& reference, Json request, int noisy_runs) {
  request["runs"] = noisy_runs;
  const Json reply = reference.ask(request);
  if (!reply.contains("outputs")) {
    throw harness::Error("the reference could not train {}: {}", request["model"].dump(),
                         reply.value("error", reply.value("rejected", "")));
  }
  return expected_from_json(Field(reply)["outputs"]);
}

std::string fingerprint(const Bytes& bytes) {
  return fmt::format(
      "{:016x}", harness::stable_hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
}

Path path_of(const Path& cases_folder, const nn::Recipe& recipe) {
  return cases_folder / "training" / (recipe.name + ".safetensors");
}

}  // namespace

Trajectory fresh_trajectory(const harness::JobOptions& workers, const nn::Recipe& recipe,
                            const Variant& variant, std::uint64_t seed) {
  harness::Worker reference = reference_worker(workers);
  return ask(reference, question(recipe, variant, seed), kNoisyRuns);
}

Trajectory stored_trajectory(const Path& cases_folder, const nn::Recipe& recipe,
                             const Variant& variant) {
  const Path path = path_of(cases_folder, recipe);
  cases::Safetensors file = cases::read_safetensors(path, kFormat);
  const std::string name(variant.name);
  if (file.metadata[name + " question"] !=
      fingerprint(Json::to_msgpack(question(recipe, variant, kStoredSeed)))) {
    throw harness::Error(
        "{}: {}: was made for other weights, data or settings; run assay golden refresh --op {}",
        path.string(), name, recipe.name);
  }
  const Bytes& packed = file.tensors[name].bytes;
  if (file.metadata[name + " checksum"] != fingerprint(packed)) {
    throw harness::Error("{}: {}: does not match its checksum; the file is damaged", path.string(),
                         name);
  }
  return expected_from_json(Field(harness::unpack(packed)));
}

void refresh_trajectories(const harness::JobOptions& workers, const Path& cases_folder,
                          const nn::Recipe& recipe) {
  harness::Worker reference = reference_worker(workers);
  cases::Safetensors file{.metadata = {{"format", std::string(kFormat)}}};
  for (const Variant& variant : kStoredVariants) {
    const std::string name(variant.name);
    const Json request = question(recipe, variant, kStoredSeed);
    const Bytes packed = Json::to_msgpack(expected_to_json(ask(reference, request, kNoisyRuns)));
    file.metadata[name + " question"] = fingerprint(Json::to_msgpack(request));
    file.metadata[name + " checksum"] = fingerprint(packed);
    file.tensors[name] = {"U8", 1, packed};
  }
  cases::write_safetensors(path_of(cases_folder, recipe), file);
}

cases::Verification verify_trajectories(const harness::JobOptions& workers,
                                        const Path& cases_folder, const nn::Recipe& recipe) {
  harness::Worker reference = reference_worker(workers);
  cases::Verification found{std::ssize(kStoredVariants)};
  for (const Variant& variant : kStoredVariants) {
    const Trajectory stored = stored_trajectory(cases_folder, recipe, variant);
    // Only the values are compared, because the noisy runs behind the bounds take far longer.
    Trajectory fresh = ask(reference, question(recipe, variant, kStoredSeed), /*noisy_runs=*/0);
    for (std::size_t index = 0; index < std::min(stored.size(), fresh.size()); ++index) {
      fresh[index].bound = stored[index].bound;
    }
    if (const auto change = cases::drift({stored}, {fresh})) {
      found.problems.push_back(fmt::format("{} {}: {}", recipe.name, variant.name, *change));
    }
  }
  return found;
}

}  // namespace assay::e2e
