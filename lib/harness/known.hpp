#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/case_file.hpp"
#include "harness/device.hpp"
#include "harness/regime.hpp"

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

  [[nodiscard]] bool is_given() const { return magnitude || tiny || !holds.empty(); }
  [[nodiscard]] bool is_met_by(const Case& test) const;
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
  /// A case must be in all of these.
  std::vector<Regime> regimes;
  Trigger trigger;
  /// Each of these scalar arguments must have one of the listed values.
  std::map<std::string, std::vector<double>> args;
  /// Releases such as "2.11". A finding that names any is about libtorch and no other library.
  std::vector<std::string> libtorch;
  /// A minimal case that shows it. When that has `want` and passes, the finding is reported as
  /// outdated.
  std::optional<TypedCase> pinned;

  [[nodiscard]] bool covers(const Case& test, Direction direction,
                            std::string_view check = "") const;
  /// For a failure that no single case shows, such as a training run's. The finding must name the
  /// check, and ask nothing of a case.
  [[nodiscard]] bool covers(const ResultKey& key) const;
  /// `libtorch_version` is empty for a subject without libtorch, and may be "unknown".
  [[nodiscard]] bool applies_to(DeviceType device, const std::string& libtorch_version) const;
};

/// Reads a file, or the JSON files of a folder.
std::vector<KnownFinding> read_known_findings(const Path& path);

/// The first finding that covers a failure of the case, or null.
const KnownFinding* find_covering(const std::vector<KnownFinding>& findings, const Case& test,
                                  Direction direction, std::string_view check = "");
const KnownFinding* find_covering(const std::vector<KnownFinding>& findings, const ResultKey& key);

}  // namespace assay::harness
