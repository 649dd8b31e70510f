#pragma once

#include <string>
#include <vector>

#include "e2e/examiner.hpp"
#include "e2e/training/sabotages.hpp"
#include "harness/session.hpp"

namespace assay::e2e {

/// What became of one sabotage in one model.
struct Fate {
  const Sabotage* sabotage;
  const nn::Recipe* model;
  /// `pass` if it was caught, `fail` if it survived, `skip` if it could not be tried.
  harness::Status status;
  /// The failure that caught it, or why it was not tried.
  std::string detail;
};

/// Plants sabotages in the runs that some of the suite's checks make. Several threads may use one.
class Hunter {
 public:
  /// Sabotages that need a device are planted in a subject that `simulated` describes.
  Hunter(const harness::JobOptions& workers, const harness::JobOptions& simulated,
         const harness::Path& cases_folder);

  /// Tries every sabotage of the check's model and variant, if `dtypes` is empty or has the
  /// variant's. Throws an Error if the check fails without one.
  std::vector<Fate> hunt(harness::Subject& subject, const harness::Check& check,
                         const std::vector<harness::DType>& dtypes);

 private:
  std::vector<Fate> hunt_on_device(const Run& run, const std::vector<const Sabotage*>& chosen);

  Examiner examiner_;
  Examiner simulated_examiner_;
  std::mutex simulated_mutex_;
  harness::WorkerSubject simulated_;
};

}  // namespace assay::e2e
