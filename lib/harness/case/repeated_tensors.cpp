#include "harness/case/repeated_tensors.hpp"

#include <algorithm>
#include <map>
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

bool update_overlaps(Case& test) {
  bool all_found = true;
  const std::vector<Named<Operand>> operands = operands_of(test);
  for (auto guest = operands.begin(); guest != operands.end(); ++guest) {
    Operand& view = *guest->operand;
    if (view.within.empty()) {
      continue;
    }
    const auto host =
        std::ranges::find(operands.begin(), guest, view.within, &Named<Operand>::name);
    if (host == guest || host->param == nullptr || !host->param->modified ||
        host->param->is_list() || guest->param == nullptr || guest->param->modified ||
        host->operand->dtype != view.dtype) {
      view.within.clear();
      all_found = false;
      continue;
    }
    std::map<std::int64_t, std::int64_t> owners;
    for (const std::int64_t place :
         storage_positions(host->operand->shape, layout_of(*host->operand))) {
      owners.emplace(place, std::ssize(owners));
    }
    const Integers places = storage_positions(view.shape, layout_of(view));
    for (std::int64_t index = 0; index < std::ssize(places); ++index) {
      if (const auto owner = owners.find(places[index]); owner != owners.end()) {
        view.copy_element(index, *host->operand, owner->second);
      }
    }
  }
  return all_found;
}

Layout layout_of(const Operand& operand) {
  return operand.layout.value_or(Layout{row_major_strides(operand.shape)});
}

}  // namespace assay::harness
