// What every op's generator must do. Each op is a test: --gtest_filter='*/softplus'.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "property/draw/generate.hpp"

namespace assay::property {
namespace {

using namespace harness;

constexpr std::uint64_t kSeedsPerTarget = 6;

std::vector<std::string> ops_where(bool has_generator) {
  std::vector<std::string> names;
  for (const Signature& op : signatures()) {
    if (op.kind == Kind::op && targets_of(op).empty() != has_generator) {
      names.emplace_back(op.name);
    }
  }
  return names;
}

bool has_type_of(const Value& value, const Param& param) {
  if (std::holds_alternative<Absent>(value)) {
    return param.optional;
  }
  if (param.holds_tensors()) {
    const bool list =
        param.type == Type::rnn_params || (param.type == Type::tensor && param.is_list());
    return list ? std::holds_alternative<Operands>(value) : std::holds_alternative<Operand>(value);
  }
  if (param.type == Type::f64) {
    return param.is_list() ? std::holds_alternative<Reals>(value)
                           : std::holds_alternative<double>(value);
  }
  return param.is_list() ? std::holds_alternative<Integers>(value)
                         : std::holds_alternative<std::int64_t>(value);
}

void expect_matches_signature(const Case& call) {
  std::size_t expected = 0;
  for (const Param& param : call.signature().params) {
    if (param.in_case) {
      ++expected;
      const auto value = call.args.find(param.name);
      ASSERT_NE(value, call.args.end()) << param.name << " is missing";
      ASSERT_TRUE(has_type_of(value->second, param)) << param.name << " has the wrong type";
    }
  }
  ASSERT_EQ(call.args.size(), expected) << "an argument is not in the signature";
}

void expect_sound_layouts(const Case& call) {
  for (const auto& [name, param, operand] : operands_of(call)) {
    if (!operand->layout) {
      continue;
    }
    Array unified = *operand;
    unify_overlaps(unified, *operand->layout);
    EXPECT_EQ(unified.bytes, operand->bytes) << name << " has two values in one place";
    if (param->modified) {
      std::vector<std::int64_t> positions = storage_positions(operand->shape, *operand->layout);
      std::ranges::sort(positions);
      EXPECT_EQ(std::ranges::adjacent_find(positions), positions.end()) << name << " overlaps";
    }
  }
}

bool is_in_regime(const Draft& draft, Regime regime) {
  const std::vector<Regime> regimes = regimes_of(draft.call);
  return std::ranges::count(regimes, regime) == 1 ||
         (regime == Regime::layout && draft.upstream_layout);
}

/// Aims that the arguments of a draft cannot show.
bool is_out_of_sight(const std::string& op, Regime regime) {
  static const std::set<std::pair<std::string, Regime>> aims = {
      // Only the output, and so the upstream gradient, is long.
      {"expand", Regime::long_},
      {"repeat", Regime::long_},
      {"tile", Regime::long_},
      {"pad_mode", Regime::long_},
      {"as_strided", Regime::long_},
      // Its input must be its whole storage, which leaves a layout to the upstream gradient alone.
      {"as_strided", Regime::layout},
      // They take single elements.
      {"backward", Regime::threshold},
      {"update_loss_scale_", Regime::threshold},
      // Zeros, which are special elsewhere, are its ordinary input.
      {"nonzero", Regime::ordinary}};
  return aims.contains({op, regime});
}

/// Aims that reach a quarter of the drafts, not half.
bool is_diluted(const std::string& op, Regime regime) {
  // Zeros are the ordinary input of the logical ops, col2im's dims are products of sizes, and the
  // grouped and scaled products often round theirs up to 16.
  if (regime == Regime::ordinary) {
    return op.starts_with("logical_") || op == "col2im" || op.ends_with("_matmul");
  }
  // A probability is neither large nor infinite, and half of CTC's inputs are normalised.
  return ((regime == Regime::extreme || regime == Regime::special) && op == "bce_loss") ||
         ((regime == Regime::extreme || regime == Regime::offset) && op == "ctc_loss");
}

class Generator : public testing::TestWithParam<std::string> {
 protected:
  template <class Visit>
  static void for_each_draft(Scale scale, Visit visit) {
    std::uint64_t seed = 0;
    for (const Target& target : targets_of(signature_of(GetParam()))) {
      if (scale == Scale::tiny && target.regime != Regime::ordinary &&
          target.regime != Regime::special) {
        continue;
      }
      for (std::uint64_t repeat = 0; repeat < kSeedsPerTarget && !HasFailure(); ++repeat) {
        ++seed;
        SCOPED_TRACE(testing::Message() << name_of(target.dtype) << " " << name_of(target.direction)
                                        << " " << name_of(target.regime) << " seed " << seed);
        visit(target, draft_of(target, seed, scale));
      }
    }
  }
};

TEST_P(Generator, MakesWellFormedDraftsInTheirRegime) {
  std::map<Regime, int> drafts;
  std::map<Regime, int> hits;
  for_each_draft(Scale::usual, [&](const Target& target, const Draft& draft) {
    ASSERT_NO_FATAL_FAILURE(expect_matches_signature(draft.call));
    expect_sound_layouts(draft.call);
    EXPECT_EQ(draft.pattern.has_value(), target.direction != Direction::forward);
    const auto operands = operands_of(draft.call);
    if (!operands.empty()) {
      EXPECT_EQ(draft.call.dtype(), target.dtype);
    }
    if (!operands.empty() && !is_out_of_sight(GetParam(), target.regime)) {
      ++drafts[target.regime];
      hits[target.regime] += is_in_regime(draft, target.regime) ? 1 : 0;
    }
  });
  for (const auto& [regime, count] : drafts) {
    EXPECT_GE((is_diluted(GetParam(), regime) ? 4 : 2) * hits[regime], count)
        << "too few of the drafts are " << name_of(regime);
  }
}

TEST_P(Generator, KeepsTinyDraftsSmall) {
  for_each_draft(Scale::tiny, [](const Target& /*target*/, const Draft& draft) {
    ASSERT_NO_FATAL_FAILURE(expect_matches_signature(draft.call));
    for (const auto& named : operands_of(draft.call)) {
      EXPECT_LE(named.operand->size(), 512) << named.name;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Ops, Generator, testing::ValuesIn(ops_where(true)),
                         [](const auto& op) { return op.param; });

TEST(Coverage, EveryOpHasAGenerator) {
  const std::vector<std::string> missing = ops_where(false);
  EXPECT_TRUE(missing.empty()) << missing.size()
                               << " have none: " << testing::PrintToString(missing);
}

}  // namespace
}  // namespace assay::property
