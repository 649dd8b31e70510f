#include "property/suite/sampled_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/case/case_json.hpp"
#include "harness/case/sample.hpp"
#include "harness/support/compression.hpp"
#include "harness/support/hash.hpp"
#include "property/aims/aimed_targets.hpp"

namespace assay::property {
namespace {

/// A generator's own choices may lead away from an aim.
constexpr int kTries = 6;
constexpr std::size_t kMostBytesOfInput = 9000;
constexpr std::int64_t kMostListed = 4;
constexpr std::int64_t kValuesToPickAmong = 12;

Json listed(const Array& array, const Integers& positions) {
  return array_to_json(picked(array, positions), Encoding::text)["data"];
}

/// Whether a uniform fill is like these values: none is common, and no gap is wide.
bool is_spread_evenly(const Reals& sorted, DType dtype) {
  const double range = sorted.back() - sorted.front();
  // A fill's ends are stored as f32.
  if (!(range < info(DType::f32).largest / 2)) {
    return false;
  }
  if (!is_float(dtype)) {
    return range > kValuesToPickAmong && std::ranges::count(sorted, 0) * 8 < std::ssize(sorted);
  }
  const std::size_t eighth = (sorted.size() / 8) + 1;
  for (std::size_t at = 1; at < sorted.size(); ++at) {
    if (sorted[at] - sorted[at - 1] > range * 0.7 ||
        (at >= eighth && sorted[at] == sorted[at - eighth])) {
      return false;
    }
  }
  return true;
}

/// Values like the array's. Its last two are kept, because generators put there what decides.
Json fill_like(const Array& array, Rng& rng) {
  const std::int64_t size = array.size();
  Reals sorted = array.reals();
  sorted.resize(size - 2);
  std::ranges::sort(sorted);
  Json fill = {{"seed", rng.between(0, 250)}};
  if (is_spread_evenly(sorted, array.dtype)) {
    fill["uniform"] = {static_cast<float>(sorted.front()),
                       static_cast<float>(sorted.back() + (is_float(array.dtype) ? 0 : 1))};
  } else {
    Integers positions(std::min(kValuesToPickAmong, size - 2));
    for (std::int64_t at = 0; at < std::ssize(positions); ++at) {
      positions[at] = at * (size - 2) / std::ssize(positions);
    }
    fill["among"] = listed(array, positions);
  }
  if (array.real(size - 1) > sorted.back() || !fill.contains("uniform")) {
    fill["last"] = listed(array, {size - 2, size - 1});
  }
  return fill;
}

void shorten(Json& tensor, const Array& array, Rng& rng) {
  // Such as a mask of one element, or indices in order.
  const auto is_regular = [&] { return compressed(array.bytes).size() * 40 < array.bytes.size(); };
  if (array.size() > kMostListed && !is_regular()) {
    tensor["data"] = fill_like(array, rng);
  }
}

bool overlaps(const Operand& operand) {
  Integers positions =
      operand.layout ? storage_positions(operand.shape, *operand.layout) : Integers();
  std::ranges::sort(positions);
  return std::ranges::adjacent_find(positions) != positions.end();
}

void shorten_operand(Json& tensor, const Operand& operand, Rng& rng) {
  if (!operand.same_as.empty()) {
    tensor = {{"same_as", operand.same_as}};
  } else if (!overlaps(operand)) {
    shorten(tensor, operand, rng);
  }
  if (operand.grad) {
    shorten(tensor["grad"], *operand.grad, rng);
  }
}

Json short_form(const Draft& draft, const Aim& aim, Rng rng) {
  Json input = case_to_json(draft.call, Encoding::binary);
  bool is_kept = aim.kind == Aim::Kind::limits;
  for (const Param& param : draft.call.signature().params) {
    const auto given = draft.call.args.find(param.name);
    if (given == draft.call.args.end() || !param.holds_tensors() ||
        draft.kept_values.contains(param.name) || std::exchange(is_kept, false)) {
      continue;
    }
    Json& json = input["args"][given->first];
    if (const auto* operand = std::get_if<Operand>(&given->second)) {
      shorten_operand(json, *operand, rng);
    } else if (const auto* list = std::get_if<Operands>(&given->second)) {
      for (std::size_t index = 0; index < list->size(); ++index) {
        shorten_operand(json[index], (*list)[index], rng);
      }
    }
  }
  input["aim"] = name_of(aim.kind);
  if (aim.kind == Aim::Kind::limits) {
    input["whole"] = true;
  }
  return input;
}

/// Empty if the input is too long to store, or no valid call.
std::optional<Json> stored_form(Draft draft, const Aim& aim, Rng rng, Reference& reference) {
  Json input = short_form(draft, aim, rng.fork(0));
  if (compressed(Json::to_msgpack(input)).size() > kMostBytesOfInput) {
    return std::nullopt;
  }
  draft.call = case_from_json(Field(input));
  const Answer answer = reference.answer(draft.call, Effort::quick);
  if (answer.rejected) {
    return std::nullopt;
  }
  draft.upstream_layout.reset();
  for (const Operand& upstream : complete(draft, answer).upstream) {
    input["upstream"].push_back(
        {{"dtype", name_of(upstream.dtype)},
         {"shape", upstream.shape},
         {"data", {{"uniform", {-2, 2}}, {"seed", rng.between(251, 255)}}}});
  }
  return input;
}

}  // namespace

std::vector<Json> sampled_inputs(const Signature& op, Reference& reference) {
  std::vector<Json> inputs;
  std::set<std::string> reached;
  for (const Target& target : stored_targets(op)) {
    const std::string cell = fmt::format("{} {} ", name_of(target.dtype), name_of(target.regime));
    for (int attempt = 0; attempt < kTries; ++attempt) {
      const std::uint64_t seed =
          stable_hash(fmt::format("{} {}{} {}", op.name, cell, label_of(target.aim), attempt));
      const Draft draft = draft_of(target, seed, Scale::usual);
      if (draft.reached.empty() || draft.call.dtype() != target.dtype) {
        continue;
      }
      if (reached.contains(cell + draft.reached)) {
        break;
      }
      if (auto input = stored_form(draft, target.aim, Rng(seed), reference)) {
        reached.insert(cell + draft.reached);
        inputs.push_back(std::move(*input));
        break;
      }
    }
  }
  return inputs;
}

}  // namespace assay::property
