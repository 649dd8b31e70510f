#include "e2e/judge/verdicts.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>

namespace assay::e2e {
namespace {

using namespace harness;
using testing::HasSubstr;
using testing::ThrowsMessage;

Array floats(const Shape& shape, const std::vector<double>& values) {
  return Array::of(DType::f32, shape, values);
}

Outcome with_losses(const std::vector<double>& losses) {
  Outcome outcome;
  for (int step = 1; const double loss : losses) {
    outcome.outputs.push_back({at_step(step++, output::kLoss), floats({}, {loss})});
  }
  return outcome;
}

TEST(Progress, NeedsAFiniteLossThatFallsByATenth) {
  EXPECT_EQ(judge_progress(with_losses({2, 3, 1.7})).status, Status::pass);
  EXPECT_EQ(judge_progress(with_losses({2, 1, 1.9})).cause, "no progress");
  EXPECT_THAT(judge_progress(with_losses({2, NAN, 1})).message, HasSubstr("step 2"));
}

TEST(Residency, AnObserverThatMissesTheLossFails) {
  Outcome outcome = with_losses({2, 1});
  const auto transfers = [&] { return judge_residency(outcome, {DeviceType::sim}).back(); };
  EXPECT_EQ(transfers().status, Status::skip);
  outcome.transfers.emplace();
  EXPECT_EQ(transfers().status, Status::fail);
  outcome.transfers->push_back({std::string(kLossRead), "download", "copy_data", 2});
  EXPECT_EQ(transfers().status, Status::pass);
  outcome.transfers->push_back({"backward", "wait", "aten::nonzero", 2});
  EXPECT_THAT(transfers().message, HasSubstr("wait in backward, by aten::nonzero"));
}

/// A gradient of ones, and the trajectory that wants it.
class Folded : public testing::Test {
 protected:
  static constexpr std::int64_t kRows = 3;
  std::string name = at_step(1, output::kGradientOf, "w");
  Outcome right{{{name, floats({kRows, kGradientFolds}, {1})}}};
  Trajectory trajectory = {{name,
                            DType::f32,
                            {kGradientFolds},
                            floats({kGradientFolds}, {kRows}),
                            floats({kGradientFolds}, {0.01})}};

  [[nodiscard]] Outcome wrong_at(std::int64_t position) const {
    Outcome wrong = right;
    wrong.outputs.front().values.set(position, 1.1);
    return wrong;
  }
};

TEST_F(Folded, OneWrongElementShows) {
  EXPECT_EQ(judge_trajectory(right, trajectory).status, Status::pass);
  EXPECT_THAT(judge_trajectory(wrong_at((2 * kGradientFolds) + 7), trajectory).message,
              AllOf(HasSubstr("step 1: gradient of w[7]"), HasSubstr("folded from [3,509]")));
  EXPECT_THAT(judge_trajectory({}, trajectory).message, HasSubstr("is missing"));
}

TEST_F(Folded, TwinsAndRanksMustAgree) {
  EXPECT_EQ(judge_likeness(wrong_at(0), wrong_at(0), "the twin", trajectory).status, Status::pass);
  EXPECT_EQ(judge_likeness(right, wrong_at(0), "the twin", trajectory).cause,
            "differs from the twin");
  EXPECT_EQ(judge_agreement({right, right}).status, Status::pass);
  EXPECT_EQ(judge_agreement({right, wrong_at(0)}).status, Status::fail);
}

TEST(Descent, WeighsEachChangeByTheFirstGradient) {
  const Trajectory trajectory = {{at_step(2, output::kDescentOf, "w"),
                                  DType::f32,
                                  {2},
                                  floats({2}, {0.1, 1.4}),
                                  floats({2}, {0.01})}};
  const auto status_after = [&](const std::vector<double>& change) {
    const Outcome outcome{{{at_step(1, output::kGradientOf, "w"), floats({2}, {1, -7})},
                           {at_step(2, output::kChangeOf, "w"), floats({2}, change)}}};
    return judge_trajectory(outcome, trajectory).status;
  };
  EXPECT_EQ(status_after({-0.5, 1}), Status::pass);
  EXPECT_EQ(status_after({0.5, 1}), Status::fail);
}

const Path kCases = Path(ASSAY_SOURCE_DIR) / "cases";

TEST(StoredTrajectory, IsRefusedForAnotherRecipe) {
  nn::Recipe recipe = nn::recipe_named("mlp");
  EXPECT_EQ(std::ssize(losses_of(stored_trajectory(kCases, recipe, kPlain))), recipe.steps);
  recipe.plan.weights.front().radius *= 2;
  EXPECT_THAT([&] { stored_trajectory(kCases, recipe, kPlain); },
              ThrowsMessage<Error>(HasSubstr("golden refresh")));
}

TEST(StoredTrajectory, IsRefusedIfDamaged) {
  const Path folder = Path(testing::TempDir()) / fmt::format("assay-training-{}", getpid());
  std::string content = read_file(kCases / "training" / "mlp.safetensors");
  content.back() ^= 1;
  write_file(folder / "training" / "mlp.safetensors", content);
  EXPECT_THAT([&] { stored_trajectory(folder, nn::recipe_named("mlp"), kPlain); },
              ThrowsMessage<Error>(HasSubstr("damaged")));
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace assay::e2e
