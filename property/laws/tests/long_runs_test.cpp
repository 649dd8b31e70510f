#include <gtest/gtest.h>

#include "harness/c_worker/requests.hpp"
#include "property/laws/checks.hpp"
#include "property/laws/tests/support.hpp"

namespace assay::property::laws::test {
namespace {

Result f16_sweep_of_log1p(Subject& subject) {
  Ledger ledger;
  const Settings settings{.dtypes = {DType::f16}};
  const Session::Context context{&subject,  &reference(),         &ledger,
                                 &settings, [] { return false; }, [](auto&&...) {}};
  const Check check{"property", "sweep", &signature_of("log1p"), sweep};
  Session session(context, check, 0);
  sweep(session);
  return ledger.results().begin()->second;
}

TEST(Sweep, JudgesEveryInputAndMeasuresTheError) {
  const Result result = f16_sweep_of_log1p(library());
  EXPECT_EQ(result.status, Status::pass);
  EXPECT_EQ(result.elements, 1 << 16);
  EXPECT_NEAR(result.measured.at("ulp"), 0.5, 0.05);
}

TEST(Sweep, FindsOneWrongInputAndRecordsItAlone) {
  constexpr double kCursed = 1234;
  Planted planted([&](const Case& call, Outcome& outcome) {
    const auto& t = call.arg<Operand>("t");
    for (std::int64_t index = 0; index < t.size(); ++index) {
      if (t.real(index) == kCursed) {
        outcome.outputs.front().values.set(index, 0);
      }
    }
  });
  const Result result = f16_sweep_of_log1p(planted);
  ASSERT_EQ(result.failures.size(), 1);
  EXPECT_EQ(result.failures.front().test->arg<Operand>("t").reals(), Reals{kCursed});
  EXPECT_GT(result.measured.at("ulp"), 1000);
}

TEST(Soak, AMillionCallsLeaveHandlesAndMemoryFlat) {
  constexpr std::int64_t kCalls = 1'000'000;
  // The rarest kinds of call are made 15,000 times, and the smallest allocation takes 32 bytes.
  constexpr std::int64_t kMostGrowth = 256 << 10;
  const Outcome outcome = soak(library(), kCalls);
  ASSERT_FALSE(outcome.problem) << outcome.problem->message;
  EXPECT_TRUE(outcome.damage.empty());
  const auto growth = [&](const char* name) {
    return outcome.find(name)->integer(1) - outcome.find(name)->integer(0);
  };
  EXPECT_GE(growth("calls"), kCalls);
  EXPECT_EQ(growth("handles"), 0);
  EXPECT_LE(growth("resident_bytes"), kMostGrowth);
}

}  // namespace
}  // namespace assay::property::laws::test
