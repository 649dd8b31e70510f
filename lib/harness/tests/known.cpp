#include "harness/run/known.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/judge/judge.hpp"
#include "harness/judge/residency.hpp"
#include "harness/run/session.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Operand tensor(Shape shape, const Reals& values) {
  return {Array::of(DType::f32, std::move(shape), values)};
}

Case sum_of(Operand a, Operand b) { return {"add", {{"a", std::move(a)}, {"b", std::move(b)}}}; }

const Case kPlain = sum_of(tensor({2}, {1}), tensor({2}, {1}));

KnownFinding finding_with(const std::string& keys) {
  Json json = {{"id", "it"}, {"reason", "a test"}, {"ops", {"add"}}};
  json.update(Json::parse('{' + keys + '}'));
  return finding_from_json(Field(json));
}

/// Both elements should be 2.
Verdict verdict_on(const Reals& got) {
  Verdict verdict;
  judge_output({"result", DType::f32, {2}, Array::of(DType::f64, {2}, Reals{2})},
               Array::of(DType::f32, {2}, got), verdict);
  return verdict;
}

bool excuses(const std::vector<KnownFinding>& findings, const Verdict& verdict) {
  return is_excusable(verdict) && match(findings, verdict, kPlain).whole() != nullptr;
}

TEST(Finding, CoversOnlyItsKindAndSizeOfError) {
  const std::vector findings = {finding_with(R"("causes": ["result values"], "error": 0.01)")};
  EXPECT_TRUE(excuses(findings, verdict_on({2.01, 2})));
  EXPECT_FALSE(excuses(findings, verdict_on({2.01, 2.03})));
  EXPECT_FALSE(excuses(findings, verdict_on({2.01, NAN})));
  EXPECT_FALSE(excuses(findings, {.status = Status::fail, .cause = "refused"}));
  // As a law reports it, without a size.
  EXPECT_FALSE(excuses(findings, {.status = Status::fail, .cause = "result values"}));
  Verdict biased;
  biased.fail(Symptom{.cause = "result bias", .relative_error = 0.005}, "too large");
  EXPECT_TRUE(excuses(findings, biased));
}

TEST(Finding, MayLimitTheDifferenceAndTheCount) {
  const std::vector findings = {finding_with(R"("absolute_error": 3, "wrong_elements": 1)")};
  EXPECT_TRUE(excuses(findings, verdict_on({0, 2})));
  EXPECT_FALSE(excuses(findings, verdict_on({0, 0})));
  EXPECT_FALSE(excuses(findings, verdict_on({6, 2})));
  EXPECT_FALSE(excuses({finding_with(R"("at_edge": true)")}, verdict_on({0, 2})));
}

TEST(Finding, HidesNoSecondSymptom) {
  std::vector findings = {finding_with(R"("causes": ["* non-finite"])")};
  EXPECT_TRUE(excuses(findings, verdict_on({NAN, 2})));
  EXPECT_FALSE(excuses(findings, verdict_on({NAN, 3})));
  findings.push_back(finding_with(R"("causes": ["* values"])"));
  Verdict verdict = verdict_on({NAN, 3});
  EXPECT_TRUE(excuses(findings, verdict));
  verdict.fail("damage", "a has changed");
  EXPECT_FALSE(excuses({finding_with("")}, verdict));
}

TEST(Finding, LooksOnlyInTheOperandsThatItNames) {
  const KnownFinding finding = finding_with(R"("magnitude": 1e9, "operands": ["b"])");
  EXPECT_TRUE(finding.covers(sum_of(tensor({1}, {1}), tensor({1}, {1e10})), Direction::forward));
  EXPECT_FALSE(finding.covers(sum_of(tensor({1}, {1e10}), tensor({1}, {1})), Direction::forward));
}

TEST(Finding, GoesByTheRangeOfTheWidestOperand) {
  const KnownFinding finding =
      finding_with(R"("dtypes": ["f32", "f64"], "magnitude": {"f64": 1e150, "other": 1e17})");
  const auto beside_a_half = [](DType dtype, double value) {
    return sum_of({Array::of(DType::f16, {1}, std::array{1.0})},
                  {Array::of(dtype, {1}, std::array{value})});
  };
  EXPECT_TRUE(finding.covers(beside_a_half(DType::f32, 1e20), Direction::forward));
  EXPECT_TRUE(finding.covers(beside_a_half(DType::f64, 1e200), Direction::forward));
  EXPECT_FALSE(finding.covers(beside_a_half(DType::f64, 1e20), Direction::forward));
  EXPECT_FALSE(finding.covers(beside_a_half(DType::bf16, 1e20), Direction::forward));
}

TEST(Finding, NeedsAllOfItsConditions) {
  const KnownFinding finding = finding_with(R"("where": ["a.rank > 1", "least <= -1"])");
  EXPECT_TRUE(finding.covers(sum_of(tensor({1, 1}, {1}), tensor({}, {-1})), Direction::forward));
  EXPECT_FALSE(finding.covers(sum_of(tensor({1}, {1}), tensor({1, 1}, {-1})), Direction::forward));
  EXPECT_FALSE(finding.covers(sum_of(tensor({1, 1}, {1}), tensor({}, {0})), Direction::forward));
}

TEST(Finding, HoldsFromItsEarliestReleaseOn) {
  for (const std::string releases : {R"("2.10")", R"(["2.11", "2.10"])"}) {
    const KnownFinding finding = finding_with(R"("libtorch": )" + releases);
    for (const char* version : {"2.10.0", "2.15.0+cu130", "3.0.0a0", "unknown"}) {
      EXPECT_TRUE(finding.applies_to({DeviceType::cpu}, {{"libtorch", version}})) << version;
    }
    for (const char* version : {"2.9.1", "2.1.0", ""}) {
      EXPECT_FALSE(finding.applies_to({DeviceType::cpu}, {{"libtorch", version}})) << version;
    }
  }
}

TEST(Finding, IsRefusedWithAMistakeInIt) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {R"("where": ["a.rnak > 1"])", "did you mean 'a.rank'?"},
      {R"("where": ["rank => 1"])", "one of < <= == >= >"},
      {R"("where": ["rank > one"])", "and a number"},
      {R"("operands": ["t"], "tiny": 1)", "a tensor parameter"},
      {R"("operands": ["a"])", "needs `magnitude`"},
      {R"("error": -1)", "at least 0"},
      {R"("at_edge": 1)", "true or false"},
      {R"("libtorch": "latest")", "a release"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { finding_with(mistake.first); },
                ThrowsMessage<Error>(HasSubstr(mistake.second)));
  }
}

TEST(Facts, TellHowTensorsLieInMemory) {
  const auto facts_of = [](const Shape& first, const Shape& second) {
    Operand a = tensor({2, 3}, {1});
    Operand b = a;
    a.layout = Layout{first};
    b.layout = Layout{second};
    const Case test = sum_of(a, b);
    Facts facts(test);
    return Reals{facts["gaps"], facts["memory_orders"]};
  };
  EXPECT_THAT(facts_of({1, 2}, {1, 2}), ElementsAre(0, 1));
  EXPECT_THAT(facts_of({1, 2}, {3, 1}), ElementsAre(0, 2));
  EXPECT_THAT(facts_of({4, 1}, {4, 1}), ElementsAre(1, 1));
}

TEST(Facts, CountTheDigitsOfTheLongestElement) {
  const Case test = sum_of(tensor({3}, {0.25, -64, 0}), tensor({2}, {1, 2.5}));
  Facts facts(test);
  EXPECT_EQ(facts["a.digits"], 1);
  EXPECT_EQ(facts["b.digits"], 3);
}

TEST(Facts, TellTheShareOfWindowsThatMeetOnlyPadding) {
  const auto share = [](const std::string& op, std::int64_t pixels,
                        const std::map<std::string, std::int64_t>& numbers) {
    Case test{op, {{"input", tensor({1, 1, pixels}, {1})}}};
    if (op != "max_pool1d") {
      test.args.emplace("weight", tensor({1, 1, 2}, {1}));
    }
    test.args.insert(numbers.begin(), numbers.end());
    test.args.emplace("dilation", std::int64_t{1});
    return Facts(test)["empty_windows"];
  };
  EXPECT_EQ(share("conv1d", 1, {{"stride", 1}, {"padding", 1}}), 0);
  EXPECT_EQ(share("conv1d", 1, {{"stride", 1}, {"padding", 2}}), 0.5);
  EXPECT_EQ(share("conv1d", 1, {{"stride", 3}, {"padding", 2}}), 1);
  // The one result lies between the inputs' windows.
  EXPECT_EQ(share("conv_transpose1d", 2, {{"stride", 3}, {"padding", 2}, {"output_padding", 0}}),
            1);
  EXPECT_EQ(share("conv_transpose1d", 2, {{"stride", 3}, {"padding", 2}, {"output_padding", 1}}),
            0.5);
  EXPECT_EQ(
      share("max_pool1d", 1, {{"kernel_size", 2}, {"stride", 1}, {"padding", 1}, {"dilation", 2}}),
      1);
  EXPECT_TRUE(std::isnan(share("conv1d", 1, {{"stride", 0}, {"padding", 1}})));
  EXPECT_TRUE(std::isnan(share("conv1d", 1, {{"stride", 1}, {"padding", INT64_MAX}})));
}

TEST(Facts, DescribeShapesValuesAndScalars) {
  const Case test{"softmax",
                  {{"t", tensor({2, 3, 2}, {-4, 0.5, NAN, -0.0})}, {"dim", std::int64_t{-2}}}};
  const std::map<std::string, double> wanted = {
      {"elements", 12}, {"t.rank", 3},    {"sizes", 2},        {"longest_dim", 3},
      {"last_dim", 2},  {"nan", 1},       {"inf", 0},          {"negative_zero", 1},
      {"least", -4},    {"largest", 0.5}, {"t.magnitude", 4},  {"least_magnitude", 0.5},
      {"dim", -2},      {"dim.size", 3},  {"dim.from_end", 1}, {"upstream.elements", 0}};
  Facts facts(test);
  for (const auto& [name, value] : wanted) {
    EXPECT_EQ(facts[name], value) << name;
  }
  EXPECT_EQ(facts["t.f32"], 1);
  EXPECT_EQ(facts["f16"], 0);
  const Case scaled{"mul_scalar", {{"t", tensor({1}, {1})}, {"scalar", -3.0}}};
  EXPECT_EQ(Facts(scaled)["scalar.magnitude"], 3);
  for (const std::string& name : fact_names(test.signature())) {
    EXPECT_FALSE(std::isnan(facts[name])) << name;
  }
}

class Recording : public testing::Test {
 protected:
  [[nodiscard]] const Result& result() const { return ledger.results().begin()->second; }

  Settings settings;
  Ledger ledger;
  Check check{"property", "differential", &signature_of("add")};
  Session::Context context{.ledger = &ledger,
                           .settings = &settings,
                           .on_failure = [](const ResultKey&, const Failure&) {}};
  Session session{context, check, 0};
};

TEST_F(Recording, KeepsAnOwnFailureApartFromAnInheritedOne) {
  settings.inherited = {finding_with(R"("causes": ["result values"], "error": 0.01)")};
  session.record(kPlain, verdict_on({2.01, 2}));
  EXPECT_FALSE(session.has_failed_so(kPlain, verdict_on({3, 2})));
  session.record(kPlain, verdict_on({3, 2}));
  EXPECT_EQ(result().status, Status::fail);
  EXPECT_THAT(result().failures, ElementsAre(testing::Field(&Failure::inherited, "it"),
                                             testing::Field(&Failure::inherited, "")));
}

TEST_F(Recording, ShowsACauseByItsGravestFailure) {
  const Case at_edge = sum_of(tensor({2}, {3e38}), tensor({2}, {-3e38}));
  session.record(at_edge, verdict_on({3, 2}));
  EXPECT_EQ(result().failures.at(0).severity, Severity::edge);
  session.record(kPlain, verdict_on({4, 2}));
  session.record(at_edge, verdict_on({3, 2}));
  const Failure& failure = result().failures.at(0);
  EXPECT_EQ(failure.severity, Severity::wrong);
  EXPECT_EQ(failure.test, kPlain);
  EXPECT_EQ(failure.count, 3);
  EXPECT_EQ(failure.symptoms.at(0).relative_error, 1);
}

}  // namespace
}  // namespace assay::harness
