#include <gmock/gmock.h>
#include <unistd.h>

#include "harness/run/known.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

class StoredFile : public testing::Test {
 protected:
  ~StoredFile() override { std::filesystem::remove(path); }

  TypedCase read(const std::string& text) const {
    write_file(path, text);
    return read_case_file(path).at(0);
  }

  void expect_refused(const std::string& text, const std::string& reason) const {
    EXPECT_THAT([&] { read(text); },
                ThrowsMessage<Error>(AllOf(StartsWith(path.string()), HasSubstr(reason))));
  }

  Path path = Path(testing::TempDir()) / fmt::format("assay-{}.json", getpid());
};

std::string neg_of(const std::string& tensor, const std::string& more = "") {
  return R"({"format": 1, "op": "neg", "args": {"t": {)" + tensor + "}}" + more + "}";
}

const std::string kPlain = R"("dtype": "f32", "shape": [2, 2], "data": [1, 2, 1, 2])";

TEST_F(StoredFile, ReadsTheSameHoweverItWasSavedOrTyped) {
  const Case clean = read(neg_of(kPlain)).test;
  for (const std::string& variant :
       {"\xEF\xBB\xBF" + neg_of(kPlain) + "\r\n", "// a comment\n" + neg_of(kPlain),
        neg_of(R"("dtype": "f32", "shape": [2, 2], "data": [1, 2])"),
        neg_of(R"("dtype": "f32", "shape": [2.0, 2], "data": [[1, 2], [1.0, 2e0]])")}) {
    EXPECT_EQ(read(variant).test, clean) << variant;
  }
}

TEST_F(StoredFile, KeepsEveryFieldThroughWritingAndReading) {
  const Case test = read(R"({"format": 1, "op": "add_", "threads": 2, "seed": 5, "args": {
      "t": {"dtype": "bf16", "shape": [5], "data": ["nan", "-inf", -0.0, 1e-40, 0.1], "strides": [2], "offset": 3},
      "other": {"dtype": "i64", "shape": [], "data": [9007199254740993]}},
      "upstream": {"dtype": "f64", "shape": [40], "data": [0.1, 1e-320]},
      "then": [{"other": {"dtype": "f16", "shape": [0], "data": []}}]})")
                        .test;
  EXPECT_EQ(test.arg<Operand>("other").integer(0), 9007199254740993);
  const TypedCase again = read(case_file_text(test, "a \"note\"", "layout"));
  EXPECT_EQ(again.test, test);
  EXPECT_EQ(again.check, "layout");
}

TEST_F(StoredFile, NamesTheFieldAndTheReasonOfARefusal) {
  const std::vector<std::pair<std::string, std::string>> damaged = {
      {"", "is not JSON"},
      {"\xFF\xFE{", "is UTF-16"},
      {std::string(100000, '['), "nested more than 32"},
      {R"({"op": "neg"})", "format: is missing"},
      {R"({"format": 2})", "format: is 2, but this version"},
      {R"({"format": 1, "op": "sofmax", "args": {}})",
       "op: no op is named 'sofmax'; did you mean 'softmax'?"},
      {R"({"format": 1, "op": "neg", "args": {}})", "args: neg needs the argument 't'"},
      {neg_of(kPlain + R"(, "stride": [1, 2])"),
       "args.t.stride: is unknown; did you mean 'strides'?"},
      {neg_of(kPlain + R"(, "dtype": "f64")"), R"(the key "dtype" twice)"},
      {neg_of(kPlain + R"(, "strides": [1])"), "args.t.strides: expected a list of 2"},
      {neg_of(kPlain + R"(, "strides": [1, 0])"), "args.t.data: gives different values"},
      {neg_of(R"("dtype": "f8", "shape": [1], "data": [1])"), "args.t.dtype: expected f16"},
      {neg_of(R"("dtype": "f32", "shape": [-1], "data": [1])"),
       "args.t.shape[0]: expected an integer from 0"},
      {neg_of(R"("dtype": "f32", "shape": [65536, 65536], "data": [1])"),
       "args.t.shape: is past the limit"},
      {neg_of(R"("dtype": "f32", "shape": [1], "data": [1, 2])"), "args.t.data: has 2 values"},
      {neg_of(R"("dtype": "f32", "shape": [2, 3], "data": [[1, 2], [3, 4], [5, 6]])"),
       "args.t.data: expected a list of 2"},
      {neg_of(R"("dtype": "f32", "shape": [1], "data": ["one"])"),
       "args.t.data[0]: expected a number"},
      {neg_of(R"("dtype": "f16", "shape": [1], "data": [70000])"), "too large for f16"},
      {neg_of(R"("dtype": "i32", "shape": [1], "data": [1.5])"),
       "args.t.data[0]: expected a 64-bit integer"},
      {neg_of(kPlain, R"(, "want": {"grad.t": [1]})"), "gradients need `upstream`"},
      {neg_of(kPlain, R"(, "want": {"result": [1]}, "rtol": -1)"),
       "rtol: expected a finite number"},
      {R"({"format": 1, "op": "foreach_add_list_", "args": {"alpha": 1, "b": [], "a": [{)" +
           kPlain + "}]}}",
       "args: b has 0 entries but a has 1"},
  };
  for (const auto& [text, reason] : damaged) {
    expect_refused(text, reason);
  }
}

TEST_F(StoredFile, AKnownFindingCoversOnlyWhatItNames) {
  const std::string strided =
      neg_of(kPlain + R"(, "strides": [1, 2])", R"(, "want": {"result": [0]})");
  write_file(path, R"({"format": 1, "findings": [{"id": "a", "reason": "b", "ops": ["neg"],
      "dtypes": ["f32"], "devices": ["cpu"], "directions": ["forward"], "regimes": ["layout"],
      "libtorch": ["2.1"], "case": )" +
                       strided + "}]}");
  const KnownFinding finding = read_known_findings(path).at(0);
  EXPECT_TRUE(finding.covers(finding.pinned->test, Direction::forward));
  EXPECT_FALSE(finding.covers(finding.pinned->test, Direction::backward));
  EXPECT_FALSE(finding.covers(read(neg_of(kPlain)).test, Direction::forward));
  EXPECT_TRUE(finding.applies_to({DeviceType::cpu}, {{"libtorch", "2.1.2"}}));
  EXPECT_FALSE(finding.applies_to({DeviceType::cpu}, {{"libtorch", "2.0.1"}}));
  EXPECT_FALSE(finding.applies_to({DeviceType::cpu}, {}));
  EXPECT_FALSE(finding.applies_to({DeviceType::cuda}, {{"libtorch", "2.1.2"}}));
}

TEST_F(StoredFile, AKnownFindingNeedsOneOfItsValuesAndAllOfItsArgs) {
  const auto power = [](const std::string& dtype, const std::string& value, int exponent = 2) {
    return fmt::format(R"({{"format": 1, "op": "pow_scalar", "want": {{"result": [0]}}, "args": {{
        "t": {{"dtype": "{}", "shape": [2], "data": [1, {}]}}, "exponent": {}}}}})",
                       dtype, value, exponent);
  };
  write_file(path, R"({"format": 1, "findings": [{"id": "a", "reason": "b", "ops": ["pow_scalar"],
      "magnitude": {"f64": 1e150, "other": 1e18}, "tiny": 1e-18, "holds": ["nan"],
      "args": {"exponent": [2, 3]}, "case": )" +
                       power("f32", "1e20") + "}]}");
  const KnownFinding finding = read_known_findings(path).at(0);
  const auto covers = [&](const std::string& text) {
    return finding.covers(read(text).test, Direction::forward);
  };
  EXPECT_TRUE(covers(power("f32", "-1e20")));
  EXPECT_TRUE(covers(power("f64", "1e200")));
  EXPECT_TRUE(covers(power("f32", "1e-20")));
  EXPECT_TRUE(covers(power("f32", R"("nan")")));
  EXPECT_FALSE(covers(power("f64", "1e20")));
  EXPECT_FALSE(covers(power("f32", "0")));
  EXPECT_FALSE(covers(power("f32", R"("inf")")));
  EXPECT_FALSE(covers(power("f32", "1e20", 4)));
}

}  // namespace
}  // namespace assay::harness
