#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/case/case.hpp"
#include "harness/support/field.hpp"

// Numbers that describe a case's inputs, such as "rank", "a.elements" and "dim". docs/formats.md
// lists them.
namespace assay::harness {

/// The facts that cases of this op have, the plainest first.
std::vector<std::string> fact_names(const Signature& op);

/// Works out the facts of one case as they are asked for. The case must outlive it.
class Facts {
 public:
  explicit Facts(const Case& test) : test_(&test) {}

  /// NaN if the op has no such fact.
  double operator[](const std::string& name);

 private:
  const Case* test_;
  std::map<std::string, double> found_;
};

/// "a.rank > 2".
struct Condition {
  enum class Relation : std::uint8_t { below, at_most, equal, at_least, above };

  std::string fact;
  Relation relation;
  double value;

  [[nodiscard]] bool holds_for(double actual) const;
  [[nodiscard]] std::string text() const;
};

Condition condition_from_json(const Field& field);

/// Whether all of these conditions hold for the case.
bool meets(const Case& test, std::span<const Field> conditions);

}  // namespace assay::harness
