#include "harness/judge/residency.hpp"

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
  const auto status = [](const std::string& phase, const std::string& kind, Direction direction) {
    return verdict_on("ctc_loss", with({phase, kind, "aten::copy_"}), direction).status;
  };
  EXPECT_EQ(status("forward", "download", Direction::forward), Status::pass);
  EXPECT_EQ(status("forward", "wait", Direction::forward), Status::fail);
  EXPECT_EQ(status("backward", "upload", Direction::backward), Status::pass);
  EXPECT_EQ(status("backward", "download", Direction::backward), Status::fail);
}

TEST(Residency, ATransferIsChargedToItsOwnDirection) {
  const Outcome outcome = with({"forward", "wait", "aten::nonzero", 2});
  EXPECT_EQ(verdict_on("median", outcome, Direction::backward).transfers, 0);
  const Verdict forward = verdict_on("median", outcome, Direction::forward);
  EXPECT_EQ(forward.transfers, 2);
  EXPECT_EQ(forward.message,
            "forward: 2 waits by aten::nonzero\nof host transfers, median may make only upload");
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
