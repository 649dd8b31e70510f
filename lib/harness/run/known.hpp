#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/case/case_file.hpp"
#include "harness/case/facts.hpp"
#include "harness/case/regime.hpp"
#include "harness/judge/verdict.hpp"
#include "harness/process/description.hpp"
#include "harness/tensor/device.hpp"

namespace assay::harness {

struct ResultKey;

inline constexpr int kKnownFormat = 1;

/// The values that set a fault off. If any is given, a case needs an input element that is one.
struct Trigger {
  /// f64 has a range of its own. The other dtypes are computed in that of f32.
  struct Limit {
    double f64;
    double other;
  };

  /// Finite, and at least this large.
  std::optional<Limit> magnitude;
  /// Not zero, and at most this large.
  std::optional<Limit> tiny;
  /// Equal to one of these. NaN counts as equal to NaN.
  std::vector<double> holds;
  /// The parameters to look in, or "upstream". Empty: all.
  std::vector<std::string> operands;

  [[nodiscard]] bool is_given() const { return magnitude || tiny || !holds.empty(); }
  [[nodiscard]] bool is_met_by(const Case& test) const;
};

/// How far off an output may be. The members are those of a Symptom.
struct ErrorLimits {
  std::optional<double> relative_error;
  std::optional<double> absolute_error;
  std::optional<std::int64_t> wrong;
  bool at_edge = false;
  /// Beside other limits, it is an alternative to them.
  FaultModel model;

  /// A limit holds only for a symptom that was measured.
  [[nodiscard]] bool hold_for(const Symptom& symptom) const;
};

/// A wrong result that is understood and not worked around. An empty list matches anything.
struct KnownFinding {
  std::string id;
  std::string reason;
  /// With `checks`, these may be models and other topics too.
  std::vector<std::string> ops;
  /// If any are listed, it covers the failures of these checks alone.
  std::vector<std::string> checks;
  std::vector<DType> dtypes;
  std::vector<std::string> devices;
  std::vector<std::string> directions;
  /// Patterns for the causes of symptoms, such as "grad.* non-finite".
  std::vector<std::string> causes;
  ErrorLimits limits;
  /// A case must be in all of these.
  std::vector<Regime> regimes;
  Trigger trigger;
  /// Each of these scalar arguments must have one of the listed values.
  std::map<std::string, std::vector<double>> args;
  /// A case must meet all of these.
  std::vector<Condition> where;
  /// The library that it is about, which the subject is or uses. Empty: any.
  std::string subject;
  /// Releases of that library, such as "2.11". It holds from the earliest on.
  std::vector<std::string> since;
  /// A minimal case that shows it, or null. The matches of one record share theirs.
  std::shared_ptr<const TypedCase> pinned;
  /// The subject passes that case, so the finding covers nothing.
  bool fixed = false;

  /// Whether it names a crash or damaged memory among its causes. Its inputs are then not run.
  [[nodiscard]] bool is_dangerous() const;
  /// Whether the case is among its inputs.
  [[nodiscard]] bool covers(const Case& test, Direction direction,
                            std::string_view check = "") const;
  /// The same, in any of its directions.
  [[nodiscard]] bool covers(const Case& test, std::string_view check = "") const;
  /// For a failure that no single case shows, such as a training run's. The finding must name the
  /// check, and ask nothing of a case.
  [[nodiscard]] bool covers(const ResultKey& key) const;
  [[nodiscard]] bool covers_cause(const std::string& cause) const;
  /// Whether it is of its kind and size.
  [[nodiscard]] bool covers(const Symptom& symptom) const;
  [[nodiscard]] bool applies_to(Device device, const Versions& versions) const;
};

KnownFinding finding_from_json(const Field& field);

/// Reads a file, or the JSON files of a folder. With `pins_faults`, each match of a fault's record
/// gets a case of the record that it covers.
std::vector<KnownFinding> read_known_findings(const Path& path, bool pins_faults = false);

/// The first finding that has the case among its inputs, in any of its directions, or null.
const KnownFinding* find_covering(const std::vector<KnownFinding>& findings, const Case& test,
                                  std::string_view check = "");

/// How a failed verdict stands to a list of findings.
struct Match {
  /// The first that covers each symptom, for those that have one.
  std::vector<const KnownFinding*> findings;
  std::vector<Symptom> uncovered;

  /// The finding of the first symptom if all are covered, or else null.
  [[nodiscard]] const KnownFinding* whole() const {
    return uncovered.empty() && !findings.empty() ? findings.front() : nullptr;
  }
};

/// These match a crash too. Whether a finding may excuse the verdict is for `is_excusable` to say.
Match match(const std::vector<KnownFinding>& findings, const Verdict& verdict, const Case& test,
            std::string_view check = "");
Match match(const std::vector<KnownFinding>& findings, const Verdict& verdict,
            const ResultKey& key);

}  // namespace assay::harness
