#include <cmath>

#include "harness/c_worker/execute.hpp"
#include "harness/c_worker/placed_arguments.hpp"
#include "harness/case/case_json.hpp"
#include "perf/workloads/aten_side.hpp"
#include "perf/workloads/workload.hpp"

namespace assay::perf {
namespace {

/// The mean of the elements' absolute values, or 0 if there are none.
double mean_magnitude(const Array& array) {
  const std::vector<double> values = array.reals();
  double total = 0;
  for (const double value : values) {
    total += std::abs(value);
  }
  return values.empty() ? 0 : total / static_cast<double>(values.size());
}

class OpCall : public Workload {
 public:
  OpCall(const Tensors& tensors, const Field& description)
      : tensors_(tensors),
        test_(case_from_json(description["case"])),
        digest_of_(description["digest_of"].text()),
        arguments_(tensors, test_),
        values_(arguments_.c_values(0)),
        call_(tensors, test_.signature(), values_),
        aten_(description) {
    apply_settings(tensors.library(), test_);
    if (!test_.upstream.empty()) {
      upstream_.emplace(tensors, test_.upstream.front());
    }
    for (const PlacedArguments::Entry* entry : arguments_.entries()) {
      if (arguments_.wants_gradient(*entry)) {
        leaves_.push_back(entry->placed->get());
      }
    }
  }

  void repeat(std::string_view side, std::int64_t count) override {
    if (side == kAtenSide) {
      aten_.repeat(test_.op, call_.slots(), count);
      return;
    }
    for (std::int64_t index = 0; index < count; ++index) {
      run();
    }
  }

  double digest(std::string_view side) override {
    if (side == kAtenSide) {
      return aten_.digest(test_.op, call_.slots());
    }
    const std::vector<CallResult> results = run();
    if (digest_of_ != "result") {
      return mean_magnitude(argument_or_gradient());
    }
    const auto& first = results.at(0).value;
    const auto* tensor = std::get_if<TensorHandle>(&first);
    return mean_magnitude(tensor != nullptr ? tensors_.download(tensor->get())
                                            : std::get<Array>(first));
  }

 private:
  std::vector<CallResult> run() {
    const Library& library = tensors_.library();
    for (AssayTensor leaf : leaves_) {
      library.get (&Api::zero_grad_set_to_none)(leaf);
    }
    std::vector<CallResult> results = call_.run();
    if (upstream_) {
      differentiate(std::get<TensorHandle>(results.at(0).value).get());
    }
    return results;
  }

  void differentiate(AssayTensor result) const {
    const Library& library = tensors_.library();
    if (library.api().backward_with != nullptr) {
      library.call(&Api::backward_with, result, upstream_->get());
      return;
    }
    const TensorHandle product = tensors_.make(&Api::mul, result, upstream_->get());
    library.call(&Api::backward, tensors_.make(&Api::sum, product.get()).get());
  }

  [[nodiscard]] Array argument_or_gradient() const {
    for (const PlacedArguments::Entry* entry : arguments_.entries()) {
      if (entry->param->name == digest_of_) {
        return tensors_.download(entry->placed->get());
      }
      if (gradient_name(entry->param->name) == digest_of_) {
        return entry->placed->gradient().value_or(Array{});
      }
    }
    return {};
  }

  const Tensors& tensors_;
  Case test_;
  std::string digest_of_;
  PlacedArguments arguments_;
  CValues values_;
  Call call_;
  AtenSide aten_;
  std::optional<PlacedOperand> upstream_;
  std::vector<AssayTensor> leaves_;
};

}  // namespace

std::unique_ptr<Workload> make_op_workload(const Tensors& tensors, const Field& description) {
  return std::make_unique<OpCall>(tensors, description);
}

}  // namespace assay::perf
