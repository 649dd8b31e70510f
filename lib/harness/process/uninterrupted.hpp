#pragma once

namespace assay::harness {

/// While one lives, its thread waits for workers even if the run is interrupted.
struct Uninterrupted {
  Uninterrupted() { ++count; }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() { --count; }

  static inline thread_local int count = 0;
};

}  // namespace assay::harness
