#include "harness/residency.hpp"

#include <gmock/gmock.h>

namespace assay::harness {
namespace {

Verdict verdict_on(const std::string& op, const Outcome& outcome, Direction direction) {
  const Operand one{Array::zeros(DType::f32, {1})};
  Verdict verdict{direction};
  judge_residency({op, {{"t", one}}, {one}}, outcome, verdict);
  return verdict;
}

Outcome with(Transfer transfer) { return {.transfers = std::vector{std::move(transfer)}}; }

TEST(Residency, ARowAllowsAKindInOneDirectionOnly) {
  const Outcome forward = with({"forward", "wait", "aten::nonzero", 2});
  const Outcome backward = with({"backward", "wait", "aten::nonzero"});
  EXPECT_EQ(verdict_on("nonzero", forward, Direction::forward).status, Status::pass);
  EXPECT_EQ(verdict_on("nonzero", backward, Direction::backward).status, Status::fail);
  EXPECT_EQ(verdict_on("prod", backward, Direction::backward).status, Status::pass);
  EXPECT_EQ(verdict_on("prod", forward, Direction::backward).transfers, 0);
  EXPECT_EQ(
      verdict_on("prod", forward, Direction::forward).message,
      "forward: 2 waits by aten::nonzero\nof host transfers, prod may make only backward:wait");
  EXPECT_EQ(verdict_on("nonzero", with({"forward", "upload", "x"}), Direction::forward).status,
            Status::fail);
}

TEST(Residency, AGradientOnTheHostFailsInBackward) {
  const Outcome outcome{.misplaced = {"grad.t"}};
  EXPECT_EQ(verdict_on("exp", outcome, Direction::forward).status, Status::pass);
  const Verdict backward = verdict_on("exp", outcome, Direction::backward);
  EXPECT_EQ(backward.cause, "off the device");
  EXPECT_FALSE(is_excusable(backward));
  EXPECT_EQ(backward.transfers, std::nullopt);
}

TEST(Residency, EveryRowNamesKnownKinds) {
  for (const Signature& function : signatures()) {
    for (const std::string_view kind : function.transfers) {
      EXPECT_THAT(std::string(kind), testing::MatchesRegex("(backward:)?(upload|download|wait)"))
          << function.name;
    }
  }
}

}  // namespace
}  // namespace assay::harness
