#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

#include "harness/judge/verdict.hpp"
#include "harness/process/reference.hpp"
#include "harness/process/subject.hpp"
#include "property/laws/arrays.hpp"

namespace assay::property::laws {

/// The reference calls a case invalid.
struct InvalidCase : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An output of a case, or a part of one, as another computation gave it.
struct Counterpart {
  std::string name;
  Array values;
  /// Where each value belongs in the output. Absent: the values are the whole output.
  std::optional<Integers> positions;
  /// The outcome that the values are from, if it is a whole one. Indices are judged within it.
  const Outcome* source = nullptr;
};

/// One case being held to one law: the calls that this takes, and the verdicts so far.
class LawCheck {
 public:
  /// Thrown once a verdict says why the law cannot go on.
  struct Stopped : std::exception {};

  LawCheck(Subject& subject, Reference& reference, const Case& test)
      : subject_(&subject), reference_(&reference), test_(&test) {}

  [[nodiscard]] const Case& test() const { return *test_; }
  [[nodiscard]] Subject& subject() const { return *subject_; }

  /// Runs the case, or one made from it. Absent gradients come back as zeros.
  Outcome run(const Case& call);
  /// The first output of a forward call.
  Operand result_of(std::string op, Arguments args);
  /// Stops if the call was refused or unsupported, crashed, or did damage.
  void require_clean(const Case& call, const Outcome& outcome);
  /// Stops if there is no such output.
  const Array& output(const Outcome& outcome, const std::string& name);

  /// Throws InvalidCase.
  Answer answer_for(const Case& call, Effort effort);
  /// The same for the case itself, which is asked for only once.
  const Answer& answer(Effort effort);

  /// Fails unless the counterpart equals the output in `own`, or is within twice the reference's
  /// bound of it. `how` says where the counterpart comes from: "without layouts".
  void compare(const Outcome& own, const Counterpart& counterpart, std::string_view how);
  /// The same for every output of another outcome.
  void compare_all(const Outcome& own, const Outcome& other, std::string_view how);

  Verdict& verdict(Direction direction);
  [[noreturn]] void stop(const Verdict& reason);
  [[nodiscard]] Verdicts verdicts() const;

 private:
  Verdict compare_within_bounds(const Outcome& own, const Counterpart& counterpart,
                                std::string_view how, Effort effort);

  Subject* subject_;
  Reference* reference_;
  const Case* test_;
  std::map<Effort, Answer> answers_;
  std::map<Direction, Verdict> verdicts_;
};

/// The sum of |weight| x bound over an output's elements: how far a sound kernel may move the
/// weighted sum of that output. Infinite if an element with a weight is undefined.
double weighted_bound(const Answer& answer, const std::string& name, const Reals& weights);

}  // namespace assay::property::laws
