#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "property/draw/generate.hpp"
#include "property/draw/registry.hpp"

namespace assay::property {
namespace {

using harness::Case;
using harness::Json;
using harness::Signature;

Json word(const std::string& name, bool many = false, bool broadcast = false) {
  return {{"name", name}, {"many", many}, {"broadcast", broadcast}};
}

/// Calls of an op that is declared with other shapes, and without its generator.
std::vector<Case> calls_of(std::string_view name, const Json& shapes, const std::string& along,
                           Regime regime) {
  Signature op = harness::signature_of(name);
  Json declaration = op.declaration.json();
  declaration.update({{"shapes", shapes}, {"along", along}, {"generator", ""}});
  op.declaration = harness::Field(declaration);
  std::vector<Case> calls;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const Target target{&op, DType::f32, harness::Direction::forward, regime};
    calls.push_back(draft_of(target, seed, Scale::usual).call);
  }
  return calls;
}

std::vector<Case> layer_norms(Regime regime) {
  const Json row = Json::array({word("normalized_size")});
  const Json shapes = {
      {"input", {word("batch", true), word("normalized_size")}}, {"weight", row}, {"bias", row}};
  return calls_of("native_layer_norm", shapes, "normalized_size", regime);
}

TEST(DeclaredShapes, GiveANameOneSizeInAllArguments) {
  std::set<std::int64_t> ranks;
  std::set<bool> has_weight;
  for (const Case& call : layer_norms(Regime::ordinary)) {
    const auto& input = call.arg<Operand>("input");
    ranks.insert(input.rank());
    EXPECT_EQ(call.arg<std::int64_t>("normalized_size"), input.shape.back());
    const auto* weight = std::get_if<Operand>(&call.args.at("weight"));
    has_weight.insert(weight != nullptr);
    EXPECT_TRUE(weight == nullptr || weight->shape == Shape{input.shape.back()});
  }
  EXPECT_EQ(ranks, (std::set<std::int64_t>{1, 2, 3, 4, 5}));
  EXPECT_EQ(has_weight.size(), 2U);
}

TEST(DeclaredShapes, StretchTheDimThatTheOpRunsAlong) {
  for (const Case& call : layer_norms(Regime::long_)) {
    EXPECT_GT(call.arg<Operand>("input").shape.back(), 2048);
  }
}

TEST(DeclaredShapes, BroadcastOnlyTheMarkedDims) {
  const Json batch = word("batch", true, true);
  const Json shapes = {{"a", {batch, word("m"), word("k")}}, {"b", {batch, word("k"), word("n")}}};
  int with_unlike_batches = 0;
  for (const Case& call : calls_of("matmul", shapes, "k", Regime::ordinary)) {
    const Shape& a = call.arg<Operand>("a").shape;
    const Shape& b = call.arg<Operand>("b").shape;
    EXPECT_EQ(a.back(), b.rbegin()[1]);
    for (std::int64_t back = 2; back < std::min(std::ssize(a), std::ssize(b)); ++back) {
      const auto [low, high] = std::minmax(a.rbegin()[back], b.rbegin()[back]);
      EXPECT_TRUE(low == high || low == 1 || high == 1);
    }
    with_unlike_batches += std::equal(a.begin(), a.end() - 2, b.begin(), b.end() - 2) ? 0 : 1;
  }
  EXPECT_GT(with_unlike_batches, 0);
}

TEST(Generators, AreEachNamedByAnOp) {
  std::set<std::string_view> named;
  for (const Signature& op : harness::signatures()) {
    if (op.kind == harness::Kind::op) {
      named.insert(op.declaration["generator"].text());
    }
  }
  for (const auto& [name, generator] : all_generators()) {
    EXPECT_TRUE(named.contains(name)) << name;
  }
}

}  // namespace
}  // namespace assay::property
