#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "harness/case/output_names.hpp"
#include "harness/case/repeated_tensors.hpp"
#include "property/aims/aiming.hpp"

namespace assay::property {
namespace {

using Kind = Aim::Kind;

template <class Predicate>
bool has_pair(const Case& call, Predicate suit) {
  const auto operands = operands_of(call);
  return std::ranges::any_of(operands, [&](const auto& one) {
    return std::ranges::any_of(
        operands, [&](const auto& other) { return suit(*one.operand, *other.operand); });
  });
}

/// Whether `one` has a 1 where `other` has more.
bool is_stretched_by(const Operand& one, const Operand& other) {
  for (std::int64_t back = 1; back <= std::min(one.rank(), other.rank()); ++back) {
    if (one.shape[one.rank() - back] == 1 && other.shape[other.rank() - back] > 1) {
      return true;
    }
  }
  return false;
}

bool has_feature(const Case& call, const Aim& aim, const Draw::Notes& notes) {
  const auto is_long_list = [&](const Value& value) {
    return std::cmp_greater_equal(list_size(value).value_or(0), aim.rank);
  };
  switch (aim.kind) {
    case Kind::high_rank:
      return std::ranges::any_of(std::views::values(call.args), is_long_list) ||
             has_pair(call,
                      [&](const Operand& one, const Operand&) { return one.rank() >= aim.rank; });
    case Kind::mutual_broadcast:
      return notes.broadcasts && has_pair(call, [](const Operand& first, const Operand& second) {
               return is_stretched_by(first, second) && is_stretched_by(second, first);
             });
    case Kind::row_broadcast:
      return notes.broadcasts && has_pair(call, [](const Operand& one, const Operand& other) {
               return one.rank() == 1 && other.rank() > 1;
             });
    case Kind::scalar_operand:
      return notes.mixes_dtypes && has_pair(call, [](const Operand& one, const Operand& other) {
               return one.rank() == 0 && other.rank() > 0 && one.dtype != other.dtype;
             });
    case Kind::same_tensor:
      return has_pair(call,
                      [](const Operand& one, const Operand&) { return !one.same_as.empty(); });
    case Kind::overlap:
      return has_overlap(call);
    case Kind::one_gradient:
      return std::ranges::any_of(operands_of(call),
                                 [](const auto& named) { return named.operand->frozen; });
    case Kind::long_list:
      return std::ssize(operands_of(call)) >= kLongList;
    case Kind::limits:
    case Kind::exp_limit:
      return notes.has_limits;
    default:
      return true;
  }
}

}  // namespace

void repeat_a_tensor(Case& call, const Target& target, const Draw::Notes& notes) {
  auto operands = operands_of(call);
  std::erase_if(operands, [&](const auto& named) {
    return named.param->type != Type::tensor || named.param->grad_modified ||
           notes.keep_values.contains(stem(named.name)) || named.operand->size() < 2;
  });
  // Only an op such as add_ is defined for a destination that is a source too.
  const bool may_be_modified = target.direction == Direction::forward &&
                               std::ranges::count_if(target.op->params, &Param::holds_tensors) == 2;
  const bool modifies = std::ranges::any_of(target.op->params, &Param::modified);
  int pairs = 0;
  for (auto later = operands.begin(); later != operands.end(); ++later) {
    for (auto earlier = operands.begin(); earlier != later; ++earlier) {
      const bool alike = earlier->operand->shape == later->operand->shape &&
                         earlier->operand->dtype == later->operand->dtype &&
                         earlier->param->differentiable == later->param->differentiable;
      const bool in_place = earlier->param->modified && !later->param->modified &&
                            earlier == operands.begin() && later->param != (later - 1)->param;
      if (alike && (!modifies || (may_be_modified && in_place)) && pairs++ == target.aim.which) {
        // The later one has the narrower domain: it is the divisor, or the target.
        *earlier->operand = *later->operand;
        later->operand->same_as = earlier->name;
        return;
      }
    }
  }
}

void overlap_a_source(Case& call, int which) {
  const auto operands = operands_of(call);
  if (operands.size() < 2) {
    return;
  }
  Operand& destination = *operands.front().operand;
  Operand& source = *operands[which % 2 == 0 ? 1 : operands.size() - 1].operand;
  if (destination.rank() != 2 || source.shape != destination.shape ||
      source.dtype != destination.dtype || source.shape[0] != source.shape[1]) {
    return;
  }
  const std::int64_t side = source.shape[0];
  destination.layout = {{side, 1}, 1};
  // The transpose, the elements before, the first column, and the destination itself.
  const std::array<Layout, kOverlaps> views = {Layout{{1, side}, 1}, Layout{{side, 1}, 0},
                                               Layout{{side, 0}, 1}, Layout{{side, 1}, 1}};
  source.layout = views.at(which);
  source.within = operands.front().name;
  update_overlaps(call);
}

void freeze_tensors(Case& call, const std::function<bool(int)>& is_kept) {
  std::vector<Operand*> others;
  int count = 0;
  for (const auto& [name, param, operand] : operands_of(call)) {
    if (wants_gradient(*param, *operand) && !is_kept(count++)) {
      others.push_back(operand);
    }
  }
  for (Operand* operand : others) {
    operand->frozen = std::ssize(others) < count;
  }
}

std::string what_is_reached(const Case& call, const Aim& aim, const Draw::Notes& notes) {
  if (!notes.aimed_sizes || !has_feature(call, aim, notes)) {
    return "";
  }
  std::string text = fmt::format("{} {} along {}", name_of(aim.kind),
                                 format_shape(*notes.aimed_sizes), notes.aimed_axis);
  if (aim.kind == Kind::scalar_operand) {
    for (const auto& [name, param, operand] : operands_of(call)) {
      text += fmt::format(" {} {}", name_of(operand->dtype), operand->rank());
    }
  } else if (aim.kind == Kind::same_tensor || aim.kind == Kind::exp_limit ||
             aim.kind == Kind::overlap || aim.kind == Kind::one_gradient) {
    text += fmt::format(" {}", aim.which);
  }
  return text;
}

}  // namespace assay::property
