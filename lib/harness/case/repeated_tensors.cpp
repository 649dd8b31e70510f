#include "harness/case/repeated_tensors.hpp"

#include <algorithm>
#include <utility>

namespace assay::harness {

bool update_repeats(Case& test) {
  bool all_found = true;
  const std::vector<Named<Operand>> operands = operands_of(test);
  for (auto repeat = operands.begin(); repeat != operands.end(); ++repeat) {
    std::string name = std::exchange(repeat->operand->same_as, {});
    if (name.empty()) {
      continue;
    }
    const auto source = std::ranges::find(operands.begin(), repeat, name, &Named<Operand>::name);
    const auto is_argument = [](const Param* param) {
      return param != nullptr && param->type == Type::tensor;
    };
    if (source == repeat || !source->operand->same_as.empty() || !is_argument(source->param) ||
        !is_argument(repeat->param)) {
      all_found = false;
      continue;
    }
    *repeat->operand = *source->operand;
    repeat->operand->same_as = std::move(name);
  }
  return all_found;
}

}  // namespace assay::harness
