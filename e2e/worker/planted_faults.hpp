#pragma once

#include <assay/api.hpp>
#include <string_view>
#include <vector>

#include "e2e/worker/protocol.hpp"

namespace assay::e2e {

using ModelNames = std::vector<std::string_view>;

/// A broken trainer, made by replacing functions of the subject.
struct PlantedFault {
  std::string_view name;
  /// It is planted in each of these, and must be caught in each.
  ModelNames models;
  void (*plant)(Api& api);
  Variant variant = kPlain;
  /// It changes no value, so it is tried where transfers and memory can be watched.
  bool needs_device = false;
};

const std::vector<PlantedFault>& faults();

/// Plants a planted fault in a table, and holds what it leaks. One at a time.
class Planted {
 public:
  Planted(const PlantedFault& fault, Api& api);
  Planted(const Planted&) = delete;
  Planted& operator=(const Planted&) = delete;
  ~Planted();
};

}  // namespace assay::e2e
