#pragma once

#include <string>
#include <vector>

#include "e2e/judge/training_judge.hpp"
#include "e2e/worker/planted_faults.hpp"
#include "harness/run/session.hpp"

namespace assay::e2e {

/// What became of one planted fault in one model.
struct FaultResult {
  const PlantedFault* fault;
  const nn::Recipe* model;
  /// `pass` if it was caught, `fail` if it survived, `skip` if it could not be tried.
  harness::Status status;
  /// The failure that caught it, or why it was not tried.
  std::string detail;
};

/// Plants faults in the runs that some of the suite's checks make. Several threads may use one.
class Planter {
 public:
  /// Faults that need a device are planted in a subject that `simulated` describes.
  Planter(const harness::JobOptions& workers, const harness::JobOptions& simulated,
          const harness::Path& cases_folder);

  /// Tries every planted fault of the check's model and variant, if `dtypes` is empty or has the
  /// variant's. Throws an Error if the check fails without one.
  std::vector<FaultResult> plant_all(harness::Subject& subject, const harness::Check& check,
                                     const std::vector<harness::DType>& dtypes);

 private:
  std::vector<FaultResult> plant_on_device(const Run& run,
                                           const std::vector<const PlantedFault*>& chosen);

  TrainingJudge judge_;
  TrainingJudge simulated_judge_;
  std::mutex simulated_mutex_;
  harness::WorkerSubject simulated_;
};

}  // namespace assay::e2e
