#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>

#include "harness/case/case.hpp"
#include "harness/judge/answer.hpp"
#include "harness/judge/status.hpp"
#include "harness/judge/verdict.hpp"
#include "harness/process/worker.hpp"

namespace assay::harness {

/// The number of noisy runs behind a bound. `sampled` is for large cases of which a few elements
/// are kept: too few to meet a bound that so many runs leave too tight.
enum class Effort : std::uint8_t { quick = 4, sampled = 12, thorough = 64 };

/// `thorough`, unless the case is so large that this would take long.
Effort affordable_effort(const Case& test);

/// The reference crashed, hung or raised on one case.
struct ReferenceFailure : std::runtime_error {
  ReferenceFailure(Status status, const std::string& message)
      : std::runtime_error(message), status(status) {}

  Status status;
};

/// The Python reference, in a worker that starts when it is first needed.
class Reference {
 public:
  explicit Reference(Command command, Seconds timeout);

  /// The command that runs the package in `source_folder`.
  static Command command(const std::filesystem::path& python,
                         const std::filesystem::path& source_folder);

  /// With gradients if the case has an upstream or there is a pattern. Throws ReferenceFailure.
  Answer answer(const Case& test, Effort effort,
                const std::optional<UpstreamPattern>& pattern = std::nullopt);

  /// What a kernel with that fault may give.
  Answer faulty_answer(const Case& test, Effort effort, const FaultModel& model);

  /// Answers by a subject's conventions from now on. Null: the catalogue's own.
  void follow(std::shared_ptr<const Json> conventions) { conventions_ = std::move(conventions); }

  /// Package versions, and each op's accuracy class and allowance.
  const Json& description() { return worker_.description(); }

 private:
  Answer ask(Json request);

  Worker worker_;
  std::shared_ptr<const Json> conventions_;
};

}  // namespace assay::harness
