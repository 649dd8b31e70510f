#include "cases/suite/freeze.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/process/interrupt.hpp"
#include "harness/support/error.hpp"

namespace assay::cases {
namespace {

constexpr double kAllowedDrift = 0.25;
constexpr std::size_t kVerifiedOneIn = 10;

std::string label(const Case& test) {
  return fmt::format("{} {}  {}", test.op, name_of(test.dtype()), describe_arguments(test));
}

Answer valid_answer(Reference& reference, const Case& test, Effort effort) {
  Answer answer;
  try {
    answer = reference.answer(test, effort);
  } catch (const ReferenceFailure& failure) {
    throw Error("{}: {}", label(test), failure.what());
  }
  if (answer.rejected) {
    throw Error("{}: the reference rejects it: {}", label(test), *answer.rejected);
  }
  // A golden has too few elements for their errors to be judged together.
  for (Expected& output : answer.outputs) {
    output.spread.reset();
  }
  return answer;
}

Digest fresh_digest(Reference& reference, const SampledGolden& golden) {
  const Case test = golden.test();
  const bool whole = golden.input->contains("whole");
  // Small cases afford the best bounds.
  const bool is_small = input_elements(test) <= 1024;
  return digest_of(valid_answer(reference, test, is_small ? Effort::thorough : Effort::sampled),
                   whole);
}

/// What one op has in its family's file.
struct OpGoldens {
  std::vector<Golden> small;
  std::vector<SampledGolden> sampled;
};

/// Typed cases with `want` are replayed as they are; the others are frozen.
std::vector<Case> typed_inputs(const Store& store, const Signature& op) {
  std::vector<Case> inputs;
  for (TypedCase& typed : store.typed_cases_of(op)) {
    if (!typed.want) {
      inputs.push_back(std::move(typed.test));
    }
  }
  return inputs;
}

std::vector<Case> frozen_inputs(const std::vector<Golden>& goldens, bool typed) {
  std::vector<Case> inputs;
  for (const Golden& golden : goldens) {
    if (golden.typed == typed) {
      inputs.push_back(golden.test);
    }
  }
  return inputs;
}

bool within(double stored, double fresh, double allowed) {
  return stored == fresh || (std::isnan(stored) && std::isnan(fresh)) ||
         (std::isfinite(allowed) && std::abs(stored - fresh) <= allowed);
}

std::optional<std::string> output_drift(const Expected& stored, const Expected& fresh) {
  if (!stored.bound || !fresh.bound) {
    return stored == fresh ? std::nullopt : std::optional(stored.name + " has changed");
  }
  if (std::tie(stored.name, stored.dtype, stored.shape, stored.rule, stored.signed_zeros) !=
      std::tie(fresh.name, fresh.dtype, fresh.shape, fresh.rule, fresh.signed_zeros)) {
    return stored.name + " has changed its name, dtype, shape or rule";
  }
  for (std::int64_t index = 0; index < stored.bound->size(); ++index) {
    const double bound = stored.bound->real(index);
    const double allowed = kAllowedDrift * bound;
    const bool value_holds =
        std::isinf(bound) || within(stored.want.real(index), fresh.want.real(index), allowed);
    if (!value_holds || !within(bound, fresh.bound->real(index), allowed)) {
      return fmt::format("{}[{}] was {} ± {} and is now {} ± {}", stored.name, index,
                         stored.want.text(index), stored.bound->text(index), fresh.want.text(index),
                         fresh.bound->text(index));
    }
  }
  return std::nullopt;
}

/// Where typed values lie outside the reference's bound by more than their own tolerance.
std::optional<std::string> disagreement(const TypedWant& typed, const Answer& answer) {
  for (const auto& [name, values] : typed.values) {
    const auto expected = std::ranges::find(answer.outputs, name, &Expected::name);
    if (expected == answer.outputs.end()) {
      return name + " is no output";
    }
    // With a rule, `want` is only one of the right answers.
    const std::int64_t size = expected->rule || values.size() == 0 ? 0 : expected->want.size();
    for (std::int64_t index = 0; index < size; ++index) {
      const double given = values.real(index % values.size());
      const double bound = expected->bound ? expected->bound->real(index) : 0;
      const double rounding = is_float(expected->dtype) ? ulp_at(expected->dtype, given) : 0;
      const double allowed = bound + rounding + typed.atol + (typed.rtol * std::abs(given));
      if (std::isfinite(bound) && !within(given, expected->want.real(index), allowed)) {
        return fmt::format("{}[{}] is typed as {} but is {}", name, index, given,
                           expected->want.text(index));
      }
    }
  }
  return std::nullopt;
}

/// By their text, in which a NaN argument equals itself.
bool same_case(const Case& first, const Case& second) {
  return case_file_text(first, "", "") == case_file_text(second, "", "");
}

Verification verify_op(Reference& reference, const Store& store, const Signature& op,
                       bool thorough) {
  Verification found;
  const std::vector<Golden> goldens = store.goldens_of(op);
  if (goldens.empty() || !std::ranges::equal(frozen_inputs(goldens, /*typed=*/true),
                                             typed_inputs(store, op), same_case)) {
    found.problems.push_back(fmt::format("{}: has cases that are not frozen yet", op.name));
  }
  for (const Golden& golden : goldens) {
    ++found.cases;
    if (const auto change =
            drift(golden.answer, valid_answer(reference, golden.test, Effort::thorough))) {
      found.problems.push_back(fmt::format("{}: {}", label(golden.test), *change));
    }
  }
  const std::vector<SampledGolden> sampled = store.sampled_of(op);
  for (std::size_t index = 0; index < sampled.size(); index += thorough ? 1 : kVerifiedOneIn) {
    ++found.cases;
    const Digest& stored = sampled[index].digest;
    const Digest fresh = fresh_digest(reference, sampled[index]);
    for (const auto& change :
         {drift(stored.samples, fresh.samples), drift(stored.checksums, fresh.checksums)}) {
      if (change) {
        found.problems.push_back(fmt::format("{}: {}", label(sampled[index].test()), *change));
      }
    }
  }
  for (const TypedCase& typed : store.typed_cases_of(op)) {
    if (typed.want) {
      ++found.cases;
      const Answer answer = valid_answer(reference, typed.test, Effort::quick);
      if (const auto difference = disagreement(*typed.want, answer)) {
        found.problems.push_back(fmt::format("{}: {}", label(typed.test), *difference));
      }
    }
  }
  return found;
}

void write_family(const Path& cases_folder, std::string_view family, const Store& store,
                  const Ops& refreshed_ops, const std::vector<OpGoldens>& refreshed) {
  GoldenFile file;
  for (const Signature& op : signatures()) {
    if (op.family == family && op.kind == Kind::op) {
      const auto found = std::ranges::find(refreshed_ops, &op);
      const OpGoldens goldens = found == refreshed_ops.end()
                                    ? OpGoldens{store.goldens_of(op), store.sampled_of(op)}
                                    : refreshed[found - refreshed_ops.begin()];
      file.add(op.name, goldens.small);
      file.add(op.name, goldens.sampled);
    }
  }
  file.write(GoldenFile::path_of(cases_folder, family));
}

}  // namespace

std::optional<std::string> drift(const Answer& stored, const Answer& fresh) {
  if (stored.outputs.size() != fresh.outputs.size()) {
    return "the number of outputs has changed";
  }
  for (std::size_t index = 0; index < stored.outputs.size(); ++index) {
    if (auto change = output_drift(stored.outputs[index], fresh.outputs[index])) {
      return change;
    }
  }
  return std::nullopt;
}

void refresh_goldens(Jobs& jobs, const Path& cases_folder, const Ops& ops,
                     const InputSource& new_inputs, bool regenerate) {
  const Store store(cases_folder, ops);
  std::vector<OpGoldens> refreshed(ops.size());
  jobs.run_each(ops.size(), [&](Job& job, std::size_t index) {
    const Signature& op = *ops[index];
    std::vector<Case> generated = frozen_inputs(store.goldens_of(op), /*typed=*/false);
    if (regenerate || generated.empty()) {
      generated = new_inputs.small(op, job.reference);
    }
    for (const bool typed : {false, true}) {
      for (const Case& test : typed ? typed_inputs(store, op) : generated) {
        refreshed[index].small.push_back(
            {test, valid_answer(job.reference, test, Effort::thorough), typed});
      }
    }
    std::vector<SampledGolden>& sampled = refreshed[index].sampled = store.sampled_of(op);
    if (regenerate || sampled.empty()) {
      sampled.clear();
      for (Json& input : new_inputs.sampled(op, job.reference)) {
        sampled.push_back({std::make_shared<const Json>(std::move(input))});
      }
    }
    for (SampledGolden& golden : sampled) {
      golden.digest = fresh_digest(job.reference, golden);
    }
  });
  if (interrupted()) {
    throw Error("interrupted; the goldens are unchanged");
  }
  std::set<std::string_view> families;
  for (const Signature* op : ops) {
    if (families.insert(op->family).second) {
      write_family(cases_folder, op->family, store, ops, refreshed);
    }
  }
}

Verification verify_goldens(Jobs& jobs, const Path& cases_folder, const Ops& ops, bool thorough) {
  const Store store(cases_folder, ops);
  std::vector<Verification> by_op(ops.size());
  jobs.run_each(ops.size(), [&](Job& job, std::size_t index) {
    by_op[index] = verify_op(job.reference, store, *ops[index], thorough);
  });
  if (interrupted()) {
    throw Error("interrupted");
  }
  Verification all;
  for (const Verification& found : by_op) {
    all.cases += found.cases;
    all.problems.insert(all.problems.end(), found.problems.begin(), found.problems.end());
  }
  return all;
}

}  // namespace assay::cases
