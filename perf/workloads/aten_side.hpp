#pragma once

#include <dlfcn.h>

#include <span>
#include <string>

#include "harness/support/field.hpp"
#include "perf/peers/aten.hpp"

namespace assay::perf {

/// The ATen plug-in that a workload's description names, loaded when it is first used.
class AtenSide {
 public:
  explicit AtenSide(const harness::Field& description) : path_(description["aten"].text()) {}

  void repeat(const std::string& op, std::span<const harness::Slot> slots, std::int64_t count) {
    call(op, slots, count, nullptr);
  }

  double digest(const std::string& op, std::span<const harness::Slot> slots) {
    double digest = 0;
    call(op, slots, 0, &digest);
    return digest;
  }

 private:
  void call(const std::string& op, std::span<const harness::Slot> slots, std::int64_t count,
            double* digest) {
    if (function_ == nullptr) {
      void* plugin = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (plugin == nullptr) {
        throw harness::Refusal(dlerror());
      }
      function_ = reinterpret_cast<AtenRepeat>(dlsym(plugin, kAtenRepeatSymbol));
    }
    if (const char* message = function_(op.c_str(), slots.data(), count, digest)) {
      throw harness::Refusal(message);
    }
  }

  std::string path_;
  AtenRepeat function_ = nullptr;
};

}  // namespace assay::perf
