#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/process/reference.hpp"
#include "harness/process/subject.hpp"
#include "harness/run/known.hpp"
#include "harness/run/result.hpp"

namespace assay::harness {

class Session;

/// What a check is about: an op, or something larger such as a model. Filters select by it.
struct Topic {
  Topic(const Signature* op) : family(op->family), name(op->name), dtypes(op->dtypes), op(op) {}
  Topic(std::string_view family, std::string_view name, std::span<const DType> dtypes)
      : family(family), name(name), dtypes(dtypes) {}

  bool operator==(const Topic& other) const { return family == other.family && name == other.name; }

  std::string_view family;
  std::string_view name;
  std::span<const DType> dtypes;
  /// Null unless it is an op.
  const Signature* op = nullptr;
};

/// The unit that suites are made of, that jobs take one at a time and that filters select.
struct Check {
  std::string suite;
  std::string name;
  Topic topic;
  std::function<void(Session&)> run;
  /// Each round brings new cases, so a run with a time budget comes back to it.
  bool endless = false;
  /// It holds its cases to the law of its name, rather than to their values.
  bool is_law = false;

  [[nodiscard]] ResultKey key(DType dtype, Direction direction) const;
};

/// What the user chose for a whole run.
struct Settings {
  std::uint64_t seed = 0;
  Device device;
  /// Generated cases per op and check. Empty: each check's own default.
  std::optional<std::int64_t> cases;
  /// Empty: all.
  std::vector<DType> dtypes;
  /// Adds cases that take too long for every commit.
  bool thorough = false;
  bool shrink = true;
  /// The subject promises every function in every dtype of its row, so `unsupported` is a failure.
  bool complete_subject = false;
  /// The subject compiles for each shape, which makes shrinking costly.
  bool compiles = false;
  /// Its `cases_per_op` is cleared where the user has asked for more.
  Description subject;
  /// The findings that apply to this subject and device.
  std::vector<KnownFinding> known;
  /// Recorded faults that excuse nothing: a failure that matches one says so.
  std::vector<KnownFinding> inherited;
};

/// A verdict as a session is given it.
struct Observation {
  const ResultKey* key;
  const Check* check;
  const Verdict* verdict;
  /// Null where no single case stands for it.
  const Case* test;
  /// The symptoms of a failure that no finding covers.
  std::vector<Symptom> uncovered;
};

/// One round of one check: its workers, and where its verdicts go.
class Session {
 public:
  struct Context {
    Subject* subject;
    Reference* reference;
    Ledger* ledger;
    const Settings* settings;
    /// Asked between cases.
    std::function<bool()> should_stop;
    /// Told of the first failure of each cause, and of any graver one, as it happens.
    std::function<void(const ResultKey&, const Failure&)> on_failure;
    /// Told of every comparison, if it is given.
    std::function<void(const Observation&)> on_verdict;
  };

  Session(const Context& context, const Check& check, std::int64_t round)
      : context_(&context), check_(&check), round_(round) {}

  [[nodiscard]] Subject& subject() const { return *context_->subject; }
  [[nodiscard]] Reference& reference() const { return *context_->reference; }
  [[nodiscard]] const Settings& settings() const { return *context_->settings; }
  /// Only for a check of an op.
  [[nodiscard]] const Signature& op() const { return *check_->topic.op; }
  /// From 0.
  [[nodiscard]] std::int64_t round() const { return round_; }
  [[nodiscard]] bool should_stop() const { return context_->should_stop(); }
  [[nodiscard]] bool wants(DType dtype) const;

  /// A seed that depends on the run's seed, the check's name, its topic and `label`, and nothing
  /// else.
  [[nodiscard]] std::uint64_t seed_for(std::string_view label) const;

  /// The finding that explains a failed verdict, or null.
  [[nodiscard]] const KnownFinding* explanation(const Case& test, const Verdict& verdict) const;
  /// Finds out what the known and the inherited findings need to know of these verdicts.
  void examine(const Case& test, const Outcome& outcome, Verdicts& verdicts) const;
  /// Whether a failure with this cause has been recorded, so that shrinking another is wasted.
  [[nodiscard]] bool has_failed_so(DType dtype, const Verdict& verdict) const;
  /// The same, but a failure that is graver than the recorded one, or is not inherited as that is,
  /// counts as another.
  [[nodiscard]] bool has_failed_so(const Case& test, const Verdict& verdict) const;

  void record(const Case& test, const Verdict& verdict);
  void record(const Case& test, const Verdicts& verdicts);
  /// For a comparison that no single case stands for.
  void record(DType dtype, const Verdict& verdict);
  void record_rejection(const Case& test, Direction direction, const std::string& reason);
  void record_measurement(DType dtype, Direction direction, const std::string& name, double value);
  void record_series(DType dtype, Direction direction, const std::string& name,
                     std::vector<double> values);
  void record_note(DType dtype, Direction direction, std::string note);

 private:
  void add(DType dtype, const Verdict& verdict, const Case* test,
           const std::vector<Regime>& regimes);

  const Context* context_;
  const Check* check_;
  std::int64_t round_;
};

}  // namespace assay::harness
