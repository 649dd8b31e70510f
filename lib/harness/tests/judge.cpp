#include "harness/judge/judge.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/case/sample.hpp"
#include "harness/judge/answer_json.hpp"
#include "harness/judge/ulp_error.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

using testing::HasSubstr;

constexpr double kInf = HUGE_VAL;
const double kNan = std::nan("");

Array flat(DType dtype, const Reals& values) {
  return Array::of(dtype, {std::ssize(values)}, values);
}

Expected near(const Reals& want, const Reals& bound, DType dtype = DType::f32) {
  return {"result", dtype, {std::ssize(want)}, flat(DType::f64, want), flat(DType::f64, bound)};
}

Verdict verdict_on(const Expected& expected, const Array& got) {
  Verdict verdict;
  judge_output(expected, got, verdict);
  return verdict;
}

bool holds(double got, double want, double bound, DType dtype = DType::f32) {
  return verdict_on(near({want}, {bound}, dtype), flat(dtype, {got})).status == Status::pass;
}

Case call_on(const std::string& op, const Array& input) { return {op, {{"t", Operand{input}}}}; }

TEST(Judge, HoldsEachElementToItsOwnBound) {
  const Expected expected = near({1, 100}, {0.01, 2});
  EXPECT_DOUBLE_EQ(verdict_on(expected, flat(DType::f32, {1, 101})).worst_ratio, 0.5);
  EXPECT_EQ(verdict_on(expected, flat(DType::f32, {1.5, 100})).message,
            "result[0]: got 1.5, want 1 ± 0.01; 1 of 2 elements wrong");
}

TEST(Judge, MeasuresTheLargestErrorInUlp) {
  constexpr double kUlp = 0x1p-23;
  const auto ulp = [](double got, double want, double bound) {
    return verdict_on(near({1, want}, {kUlp, bound}), flat(DType::f32, {1, got})).ulp;
  };
  EXPECT_EQ(ulp(1 + (3 * kUlp), 1, 4 * kUlp), 3);
  EXPECT_EQ(ulp(1 + (9 * kUlp), 1, 4 * kUlp), 9);
  EXPECT_EQ(ulp(kNan, 1, 4 * kUlp), kInf);
  // Terms of the size of 1 have cancelled.
  EXPECT_EQ(ulp(2 * kUlp, 0, 64 * kUlp), 2);
  // Unjudged, and beyond the range.
  EXPECT_EQ(ulp(5, 1, kInf), 0);
  EXPECT_EQ(ulp(kInf, 1e39, kUlp), 0);
}

TEST(Judge, MeasuresOnlyOrdinaryCasesThatTheReferenceAnswered) {
  const Outcome outcome{{{"result", flat(DType::f32, {1})}}};
  const Answer answer{{near({1}, {1e-6})}};
  const Case ordinary = call_on("exp", flat(DType::f32, {0.5}));
  EXPECT_EQ(judge(ordinary, answer, outcome).front().ulp, 0);
  EXPECT_TRUE(has_ordinary_values(ordinary, regimes_of(ordinary)));
  const Case extreme = call_on("exp", flat(DType::f32, {1e30}));
  EXPECT_FALSE(has_ordinary_values(extreme, regimes_of(extreme)));
  TypedWant typed;
  typed.values["result"] = flat(DType::f64, {1});
  EXPECT_FALSE(judge(ordinary, typed, outcome).front().ulp);
}

TEST(Judge, JudgesASampleInTheWholeShape) {
  Expected whole = near({1, 2, 3, 4}, {0.1, 0.1, 0.1, 0.1});
  whole.shape = {2, 2};
  const Expected sample = sampled(whole, {0, 2});
  const auto got = [](const Reals& values) { return Array::of(DType::f32, {2, 2}, values); };
  EXPECT_EQ(verdict_on(sample, got({1, 9, 3, 9})).status, Status::pass);
  EXPECT_EQ(verdict_on(sample, got({1, 2, 9, 4})).message,
            "result[1,0]: got 9, want 3 ± 0.1; 1 of 2 elements wrong");
  EXPECT_EQ(verdict_on(sample, flat(DType::f32, {1, 2, 3, 4})).cause, "result shape");

  Json stored = expected_to_json({sample});
  EXPECT_EQ(expected_from_json(Field(stored)), std::vector{sample});
  stored[0]["sample"][1] = 4;
  EXPECT_THROW(expected_from_json(Field(stored)), Error);
}

TEST(Judge, LooksAtDtypeAndShapeFirst) {
  EXPECT_EQ(verdict_on(near({1}, {1}), flat(DType::f64, {1})).cause, "result dtype");
  EXPECT_EQ(verdict_on(near({1}, {1}), flat(DType::f32, {1, 1})).cause, "result shape");
}

TEST(Judge, NonFiniteValuesMustStandWhereTheyAreWanted) {
  EXPECT_TRUE(holds(kNan, kNan, 0));
  EXPECT_TRUE(holds(-kInf, -kInf, 0));
  EXPECT_FALSE(holds(kNan, 1, 1e30));
  EXPECT_FALSE(holds(1, kNan, 1e30));
  EXPECT_FALSE(holds(kInf, -kInf, 0));
  EXPECT_FALSE(holds(3e38, kInf, 0));
  EXPECT_THAT(verdict_on(near({1, 2}, {0, 0}), flat(DType::f32, {5, kNan})).message,
              HasSubstr("result[1]: got nan"));
}

TEST(Judge, AcceptsOverflowOnlyWithinTheBound) {
  EXPECT_TRUE(holds(kInf, 65500, 32, DType::f16));
  EXPECT_FALSE(holds(kInf, 65400, 32, DType::f16));
  EXPECT_FALSE(holds(-kInf, 65500, 32, DType::f16));
}

TEST(Judge, ReadsTheTwoSpecialBounds) {
  EXPECT_TRUE(holds(kNan, 1, kInf));
  EXPECT_TRUE(holds(kInf, kNan, kNan));
  EXPECT_FALSE(holds(1, kNan, kNan));
}

TEST(Judge, CountsWideBoundsAsUnjudged) {
  const Verdict verdict =
      verdict_on(near({10, 1, 1}, {0.9, 1.1, kInf}), flat(DType::f32, {10, 1, 1}));
  EXPECT_EQ(verdict.elements, 3);
  EXPECT_EQ(verdict.unjudged, 2);
}

TEST(Judge, MindsTheSignOfZeroOnlyWhereAsked) {
  Expected expected = near({-0.0}, {0});
  EXPECT_EQ(verdict_on(expected, flat(DType::f32, {0})).status, Status::pass);
  expected.signed_zeros = true;
  EXPECT_EQ(verdict_on(expected, flat(DType::f32, {0})).status, Status::fail);
}

TEST(Judge, ComparesIntegersPastThePrecisionOfDoubles) {
  Array want = flat(DType::i64, {0x1p60});
  const Array got = want;
  want.set_integer(0, got.integer(0) + 1);
  EXPECT_EQ(verdict_on({"result", DType::i64, {1}, want}, got).status, Status::fail);
}

class Directions : public testing::Test {
 protected:
  Directions() {
    test.upstream = {Operand{one}};
    answer.outputs.push_back(near({1}, {0}));
    answer.outputs.push_back(near({1}, {0}));
    answer.outputs.back().name = "grad.t";
  }

  std::vector<Status> statuses(const Outcome& outcome) const {
    std::vector<Status> found;
    for (const Verdict& verdict : judge(test, answer, outcome)) {
      found.push_back(verdict.status);
    }
    return found;
  }

  Array one = flat(DType::f32, {1});
  Case test = call_on("abs", one);
  Answer answer;
};

TEST_F(Directions, AMissingGradientPassesOnlyForZero) {
  EXPECT_EQ(statuses({{{"result", one}}}), (std::vector{Status::pass, Status::fail}));
  answer.outputs.back().want.set(0, 0);
  EXPECT_EQ(statuses({{{"result", one}}}), (std::vector{Status::pass, Status::pass}));
}

TEST_F(Directions, ExtraOutputsAndDamageFail) {
  EXPECT_EQ(statuses({{{"result", one}, {"other", one}, {"grad.t", one}}}).front(), Status::fail);
  EXPECT_EQ(statuses({{{"result", one}, {"grad.t", one}}, {}, {"t was changed"}}).back(),
            Status::fail);
}

TEST_F(Directions, AProblemIsReportedOnce) {
  EXPECT_EQ(statuses({{}, Problem{Status::fail, Direction::forward}}), std::vector{Status::fail});
  EXPECT_EQ(statuses({{}, Problem{Status::crash, Direction::backward}}),
            std::vector{Status::crash});
  EXPECT_EQ(statuses({{{"result", one}}, Problem{Status::unsupported, Direction::backward}}),
            (std::vector{Status::pass, Status::unsupported}));
}

TEST(TypedValues, AreRepeatedAndMayBeRoundedToTheDtype) {
  const Array got = flat(DType::f32, {0.1, 2, 0.1, 2});
  const auto status = [&](const Reals& want, double rtol) {
    const TypedWant typed{{{"result", flat(DType::f64, want)}}, rtol};
    return judge(call_on("abs", got), typed, {{{"result", got}}}).front().status;
  };
  EXPECT_EQ(status({0.1, 2}, 0), Status::pass);
  EXPECT_EQ(status({0.1, 2.01}, 0.01), Status::pass);
  EXPECT_EQ(status({0.1, 2.01}, 0.001), Status::fail);
  EXPECT_EQ(status({0.1, 2, 0.1, 2, 0.1}, 1), Status::fail);
}

bool obeys(Rule::Name name, const Reals& want, const Reals& got, const Reals& first_output = {}) {
  const Case test = call_on("abs", flat(DType::f32, {5, 7, 5, kNan}));
  const Shape shape = {std::ssize(got)};
  const Array first = flat(DType::f32, first_output);
  const Answer answer{
      {{"values", DType::f32, first.shape, first},
       {"indices", DType::i64, shape, flat(DType::i64, want), {}, false, Rule{name, "t"}}}};
  const Outcome outcome{{{"values", first}, {"indices", flat(DType::i64, got)}}};
  return judge(test, answer, outcome).front().status == Status::pass;
}

TEST(Rules, TiedIndicesMayBeExchangedButNotRepeated) {
  EXPECT_TRUE(obeys(Rule::Name::tied_indices, {0, 2, 1, 3}, {2, 0, 1, 3}));
  EXPECT_FALSE(obeys(Rule::Name::tied_indices, {0, 2, 1, 3}, {0, 0, 1, 3}));
  EXPECT_FALSE(obeys(Rule::Name::tied_indices, {0, 2, 1, 3}, {0, 1, 2, 3}));
  EXPECT_FALSE(obeys(Rule::Name::tied_indices, {0}, {4}));
}

TEST(Rules, UnorderedIndicesFollowTheValues) {
  EXPECT_TRUE(obeys(Rule::Name::unordered_indices, {3, 1}, {1, 3}, {7, kNan}));
  EXPECT_FALSE(obeys(Rule::Name::unordered_indices, {3, 1}, {3, 1}, {7, kNan}));
}

TEST(Rules, AnyOrderKeepsTheCounts) {
  EXPECT_TRUE(obeys(Rule::Name::any_order, {1, 1, 2}, {2, 1, 1}));
  EXPECT_FALSE(obeys(Rule::Name::any_order, {1, 1, 2}, {2, 2, 1}));
}

TEST(Rules, AnInverseRebuildsTheInput) {
  EXPECT_TRUE(obeys(Rule::Name::inverse_of, {0, 0, 0, 0}, {1, 0, 1, 2}, {7, 5, kNan}));
  EXPECT_FALSE(obeys(Rule::Name::inverse_of, {0, 0, 0, 0}, {0, 1, 0, 2}, {7, 5, kNan}));
}

TEST(Rules, EachElementIsOneOfItsOwnCandidates) {
  EXPECT_TRUE(obeys(Rule::Name::one_of, {1, 2, 3, 4}, {3, 2}));
  EXPECT_FALSE(obeys(Rule::Name::one_of, {1, 2, 3, 4}, {2, 2}));
}

}  // namespace
}  // namespace assay::harness
