#pragma once

#include <deque>
#include <vector>

#include "e2e/collective/probes/call.hpp"
#include "harness/c_worker/tensors.hpp"
#include "harness/judge/outcome.hpp"

namespace assay::property::collective {

/// One rank's tensors on its device, each among guard values. The share must outlive it.
class PlacedShare {
 public:
  PlacedShare(const harness::Tensors& tensors, const Share& share)
      : tensors_(tensors), weight_(share.weight) {
    for (const harness::Operand& operand : share.tensors) {
      handles_.push_back(placed_.emplace_back(tensors_, operand).get());
    }
  }
  PlacedShare(const PlacedShare&) = delete;
  PlacedShare& operator=(const PlacedShare&) = delete;

  [[nodiscard]] const harness::Tensors& tensors() const { return tensors_; }
  [[nodiscard]] const AssayTensor* handles() const { return handles_.data(); }
  [[nodiscard]] int count() const { return static_cast<int>(handles_.size()); }
  [[nodiscard]] double weight() const { return weight_; }

  void read_into(harness::Outcome& outcome) const {
    for (std::size_t index = 0; index < placed_.size(); ++index) {
      const std::string name = harness::entry_name("tensors", index);
      outcome.outputs.push_back({name, tensors_.download(handles_[index])});
      if (const auto damage = placed_[index].damage(/*modified=*/true)) {
        outcome.damage.push_back(name + " " + *damage);
      }
    }
  }

 private:
  harness::Tensors tensors_;
  double weight_;
  std::deque<harness::PlacedOperand> placed_;
  std::vector<AssayTensor> handles_;
};

}  // namespace assay::property::collective
