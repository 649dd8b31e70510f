#pragma once

#include <map>
#include <mutex>
#include <string>

#include "harness/run/session.hpp"

namespace assay::harness {

/// How many cases of each op have lost the device in a run. All jobs share it.
class DeviceLosses {
 public:
  void add(const std::string& op);
  /// Each loss costs two new workers, so an op that keeps losing the device is given up.
  [[nodiscard]] bool has_given_up(std::string_view op);

 private:
  std::mutex mutex_;
  std::map<std::string, int, std::less<>> counts_;
};

/// Records a lost device itself, so that the check neither repeats nor overlooks it. The check sees
/// a skipped case if a fresh worker confirmed the loss, and that worker's outcome if it did not.
class LossReporter : public Subject {
 public:
  /// The arguments must outlive this.
  LossReporter(Subject& subject, DeviceLosses& losses, const Session::Context& context,
               const Check& check)
      : subject_(&subject), losses_(&losses), context_(&context), check_(&check) {}

  Outcome run(const Case& test) override;
  /// There is no case to charge, so a confirmed loss goes to the check as a crash.
  Outcome request(const Json& message) override;

 private:
  void charge(const Case& test, const Problem& loss);
  void report_unconfirmed(Outcome& outcome, const std::string& occasion);

  Subject* subject_;
  DeviceLosses* losses_;
  const Session::Context* context_;
  const Check* check_;
};

}  // namespace assay::harness
