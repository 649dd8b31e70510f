#include "harness/judge/grading.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "harness/judge/judge.hpp"
#include "harness/support/plain_text.hpp"

namespace assay::harness {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Array f32(const Reals& values) {
  return Array::of(DType::f32, {static_cast<std::int64_t>(values.size())}, values);
}

/// Of an `exp` that is held to 4 units in the last place.
Severity grade(const Reals& input, const Reals& got, const Reals& want) {
  Reals bounds;
  for (const double value : want) {
    bounds.push_back(std::isfinite(value) ? 0x1p-21 * std::abs(value) : 0);
  }
  Verdict verdict;
  judge_output({"result", DType::f32, f32(want).shape, f32(want), f32(bounds)}, f32(got), verdict);
  EXPECT_EQ(verdict.status, Status::fail);
  const Case test{"exp", {{"t", Operand{f32(input)}}}};
  return severity_of(verdict, &test);
}

TEST(Grading, OrdinaryValuesGoByTheSizeOfTheError) {
  EXPECT_EQ(grade({0}, {1.00001}, {1}), Severity::inexact);
  EXPECT_EQ(grade({0}, {1.001}, {1}), Severity::wrong);
  EXPECT_EQ(grade({0}, {kNaN}, {1}), Severity::wrong);
}

TEST(Grading, ExtremeInputsAndResultsAreAnEdge) {
  EXPECT_EQ(grade({kNaN}, {0}, {kNaN}), Severity::edge);
  EXPECT_EQ(grade({1e-40}, {0}, {1}), Severity::edge);
  EXPECT_EQ(grade({88.5}, {kInfinity}, {2.7e38}), Severity::edge);
}

TEST(Grading, ANaNBesideThemDoesNotExcuseOrdinaryElements) {
  EXPECT_EQ(grade({kNaN, 0, 0}, {kNaN, 2, 2}, {kNaN, 1, 1}), Severity::wrong);
}

TEST(Grading, ABrokenLawGoesByHowFarItsSidesAreApart) {
  for (const auto& [other, severity] :
       {std::pair(1.00001, Severity::inexact), std::pair(1.5, Severity::wrong)}) {
    Symptom symptom{"inner product"};
    count_disagreement(symptom, DType::f32, 1, other, 1e-6);
    Verdict verdict;
    verdict.fail(symptom, "");
    EXPECT_EQ(severity_of(verdict, nullptr), severity);
  }
}

TEST(Grading, DamageIsACrashWhateverWasWrongFirst) {
  Verdict verdict;
  verdict.fail("result shape", "");
  EXPECT_EQ(severity_of(verdict, nullptr), Severity::wrong);
  verdict.fail("damage", "t was changed");
  EXPECT_EQ(severity_of(verdict, nullptr), Severity::crash);
  EXPECT_EQ(severity_of({.status = Status::timeout}, nullptr), Severity::crash);
}

TEST(PlainText, KeepsOrdinaryTextAndDropsControlCharacters) {
  EXPECT_EQ(bounded("1 ± 2\nnext"), "1 ± 2\nnext");
  EXPECT_EQ(bounded("a\x1b[0m\r\u009Bz\x9b"), "a [0m  z\uFFFD");
}

TEST(PlainText, KeepsBothLimitsWhateverTheBytes) {
  for (const char byte : {'x', '\n', '\xff'}) {
    for (const std::size_t size : {kLongestWorkerText, kLongestWorkerText * 100}) {
      const std::string text = bounded(std::string(size, byte));
      EXPECT_LE(text.size(), kLongestWorkerText);
      EXPECT_LT(std::ranges::count(text, '\n'), kMostWorkerLines);
    }
  }
}

}  // namespace
}  // namespace assay::harness
