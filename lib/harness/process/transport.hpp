#pragma once

#include <vector>

#include "harness/run/session.hpp"

namespace assay::harness {

/// Checks that values survive an upload and a read-back, which every other check relies on.
/// Records only what fails, under `from_blob`, and returns those dtypes.
std::vector<DType> find_broken_transport(const Session::Context& context);

/// Skips the cases that involve a dtype whose transport is broken, so that it is reported once.
class SoundTransportOnly : public Subject {
 public:
  SoundTransportOnly(Subject& subject, std::vector<DType> broken)
      : subject_(&subject), broken_(std::move(broken)) {}

  Outcome run(const Case& test) override;
  Outcome request(const Json& message) override { return subject_->request(message); }

 private:
  Subject* subject_;
  std::vector<DType> broken_;
};

}  // namespace assay::harness
