#include "harness/run/known.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <sstream>

#include "harness/case/output_names.hpp"
#include "harness/judge/symptom.hpp"
#include "harness/run/result.hpp"
#include "harness/support/glob.hpp"

namespace assay::harness {
namespace {

template <class Item, class Wanted>
bool empty_or_holds(const std::vector<Item>& list, const Wanted& wanted) {
  return list.empty() || std::ranges::find(list, wanted) != list.end();
}

bool has_scalar_among(const Case& test, const std::string& name,
                      const std::vector<double>& listed) {
  const auto found = test.args.find(name);
  if (found == test.args.end()) {
    return false;
  }
  if (const auto* integer = std::get_if<std::int64_t>(&found->second)) {
    return empty_or_holds(listed, static_cast<double>(*integer));
  }
  const auto* real = std::get_if<double>(&found->second);
  return real != nullptr && empty_or_holds(listed, *real);
}

/// The dtype whose range a call of mixed dtypes computes in.
DType widest_dtype(const Case& test) {
  DType widest = test.dtype();
  for (const Named<const Operand>& input : operands_of(test)) {
    const DType dtype = input.operand->dtype;
    if (input.param != nullptr && is_float(dtype) && info(dtype).largest > info(widest).largest) {
      widest = dtype;
    }
  }
  return widest;
}

/// {2, 11, 0} for "2.11.0+cu130".
std::vector<int> numbers_of(const std::string& version) {
  std::istringstream text(version);
  std::vector<int> numbers;
  for (int number = 0; text >> number;) {
    numbers.push_back(number);
    if (text.get() != '.') {
      break;
    }
  }
  return numbers;
}

template <class Predicate>
Match match_symptoms(const std::vector<KnownFinding>& findings, const Verdict& verdict,
                     Predicate has_inputs) {
  Match found;
  for (Symptom& symptom : symptoms_of(verdict)) {
    const auto covering = std::ranges::find_if(findings, [&](const KnownFinding& finding) {
      return has_inputs(finding) && finding.covers(symptom);
    });
    if (covering == findings.end()) {
      found.uncovered.push_back(std::move(symptom));
    } else {
      found.findings.push_back(&*covering);
    }
  }
  return found;
}

}  // namespace

bool Trigger::is_met_by(const Case& test) const {
  const DType widest = widest_dtype(test);
  const auto sets_off = [&](DType computed_in, double value) {
    const auto range = computed_in == DType::f64 ? &Limit::f64 : &Limit::other;
    const double size = std::abs(value);
    const auto is_value = [&](double held) {
      return held == value || (std::isnan(held) && std::isnan(value));
    };
    return (magnitude && std::isfinite(size) && size >= (*magnitude).*range) ||
           (tiny && size > 0 && size <= (*tiny).*range) || std::ranges::any_of(holds, is_value);
  };
  return std::ranges::any_of(operands_of(test), [&](const Named<const Operand>& input) {
    // The entries of a list are separate computations.
    const bool is_entry = input.param != nullptr && input.param->is_list();
    const DType dtype = is_entry ? input.operand->dtype : widest;
    return empty_or_holds(operands, input.param == nullptr ? "upstream" : stem(input.name)) &&
           std::ranges::any_of(input.operand->reals(), std::bind_front(sets_off, dtype));
  });
}

bool ErrorLimits::hold_for(const Symptom& symptom) const {
  if (std::ranges::count(symptom.models, model) > 0) {
    return true;
  }
  if (!relative_error && !absolute_error && !wrong && !at_edge) {
    return !model.is_given();
  }
  return is_measured(symptom) && (!relative_error || symptom.relative_error <= *relative_error) &&
         (!absolute_error || symptom.absolute_error <= *absolute_error) &&
         (!wrong || symptom.wrong <= *wrong) && (!at_edge || symptom.at_edge);
}

bool KnownFinding::is_dangerous() const {
  return std::ranges::any_of(causes, [](const std::string& cause) {
    return cause == "crash" || cause == "timeout" || cause == "damage";
  });
}

bool KnownFinding::covers(const Case& test, Direction direction, std::string_view check) const {
  if (fixed || !empty_or_holds(ops, test.op)) {
    return false;
  }
  const auto has_argument = [&](const auto& entry) {
    return has_scalar_among(test, entry.first, entry.second);
  };
  Facts facts(test);
  const auto is_met = [&](const Condition& condition) {
    return condition.holds_for(facts[condition.fact]);
  };
  const auto has_dtype = [&] {
    return empty_or_holds(dtypes, test.dtype()) ||
           ((trigger.magnitude || trigger.tiny) && empty_or_holds(dtypes, widest_dtype(test)));
  };
  if (!empty_or_holds(checks, check) || !has_dtype() ||
      !empty_or_holds(directions, name_of(direction)) || !std::ranges::all_of(args, has_argument) ||
      !std::ranges::all_of(where, is_met) || (trigger.is_given() && !trigger.is_met_by(test))) {
    return false;
  }
  const std::vector<Regime> present = regimes.empty() ? regimes : regimes_of(test);
  return std::ranges::all_of(regimes,
                             [&](Regime regime) { return empty_or_holds(present, regime); });
}

bool KnownFinding::covers(const Case& test, std::string_view check) const {
  return empty_or_holds(ops, test.op) &&
         std::ranges::any_of(kAllDirections, [&](Direction direction) {
           return direction <= test.direction() && covers(test, direction, check);
         });
}

bool KnownFinding::covers(const ResultKey& key) const {
  const bool asks_of_case =
      !regimes.empty() || trigger.is_given() || !args.empty() || !where.empty();
  return !fixed && !asks_of_case && std::ranges::count(checks, key.check) > 0 &&
         empty_or_holds(ops, key.op) && empty_or_holds(dtypes, key.dtype) &&
         empty_or_holds(directions, name_of(key.direction));
}

bool KnownFinding::covers_cause(const std::string& cause) const {
  return causes.empty() || std::ranges::any_of(causes, [&](const std::string& pattern) {
           return matches(pattern, cause) || matches(pattern, graver_cause(cause));
         });
}

bool KnownFinding::covers(const Symptom& symptom) const {
  return covers_cause(symptom.cause) && limits.hold_for(symptom);
}

bool KnownFinding::applies_to(Device device, const Versions& versions) const {
  const auto used = versions.find(subject);
  const auto is_reached = [&](const std::string& release) {
    return used->second == "unknown" || numbers_of(release) <= numbers_of(used->second);
  };
  return empty_or_holds(devices, type_name(device)) &&
         (subject.empty() ||
          (used != versions.end() && (since.empty() || std::ranges::any_of(since, is_reached))));
}

const KnownFinding* find_covering(const std::vector<KnownFinding>& findings, const Case& test,
                                  std::string_view check) {
  const auto found = std::ranges::find_if(
      findings, [&](const KnownFinding& finding) { return finding.covers(test, check); });
  return found == findings.end() ? nullptr : &*found;
}

Match match(const std::vector<KnownFinding>& findings, const Verdict& verdict, const Case& test,
            std::string_view check) {
  return match_symptoms(findings, verdict, [&](const KnownFinding& finding) {
    return finding.covers(test, verdict.direction, check);
  });
}

Match match(const std::vector<KnownFinding>& findings, const Verdict& verdict,
            const ResultKey& key) {
  return match_symptoms(findings, verdict,
                        [&](const KnownFinding& finding) { return finding.covers(key); });
}

}  // namespace assay::harness
