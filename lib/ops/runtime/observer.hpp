#pragma once

#include <memory>

namespace at {
struct ObserverContext;
}

namespace assay::ops {

/// Shows the transfer observer one wait of the host that is no ATen op, such as an event's. Waits
/// that libtorch reports while this lives are taken to be the same one.
class AnnouncedWait {
 public:
  explicit AnnouncedWait(const char* source);
  ~AnnouncedWait();

 private:
  std::unique_ptr<at::ObserverContext> frame_;
};

}  // namespace assay::ops
