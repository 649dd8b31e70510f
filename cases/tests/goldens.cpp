// What the committed goldens must cover, and that their files are safe to read.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cases/suite/freeze.hpp"
#include "harness/case/output_names.hpp"
#include "harness/judge/outcome.hpp"
#include "harness/run/known.hpp"
#include "harness/support/error.hpp"
#include "property/suite/golden_inputs.hpp"

namespace assay::cases {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

const Path kCases = Path(ASSAY_SOURCE_DIR) / "cases";

const std::map<const Signature*, std::vector<Golden>>& all_goldens() {
  static const auto goldens = [] {
    std::map<const Signature*, std::vector<Golden>> found;
    for (const Signature& op : signatures()) {
      if (op.kind == Kind::op) {
        found[&op] = GoldenFile(GoldenFile::path_of(kCases, op.family)).goldens_of(op.name);
      }
    }
    return found;
  }();
  return goldens;
}

std::set<std::string> traits_of(const std::vector<Golden>& goldens) {
  std::set<std::string> traits;
  for (const Golden& golden : goldens) {
    traits.merge(property::traits_of(golden.test));
  }
  return traits;
}

bool judges_something(const Expected& output) {
  const auto is_finite = [](double bound) { return std::isfinite(bound); };
  return output.want.size() > 0 &&
         (!output.bound || std::ranges::any_of(output.bound->reals(), is_finite));
}

TEST(Goldens, JudgeEveryGradientInEveryFloatingDtype) {
  for (const auto& [op, goldens] : all_goldens()) {
    std::set<std::pair<DType, std::string>> judged;
    for (const Golden& golden : goldens) {
      for (const Expected& output : golden.answer.outputs) {
        if (judges_something(output)) {
          judged.emplace(golden.test.dtype(), stem(output.name));
        }
      }
    }
    for (const Param& param : op->params) {
      for (const DType dtype : op->dtypes) {
        EXPECT_TRUE(!param.differentiable || !has_gradients(dtype) ||
                    judged.contains({dtype, gradient_name(param.name)}))
            << op->name << ' ' << name_of(dtype) << ' ' << param.name;
      }
    }
  }
}

int count_of_codes(const Signature& op, const Param& param) {
  if (param.name == "mode") {
    return op.name == "pad_mode" || op.name == "interpolate" ? 4 : 3;
  }
  if (param.name == "reduction" || param.name == "padding_mode") {
    return 3;
  }
  // Sparse gradients are refused.
  return param.type == Type::flag && param.name != "sparse" ? 2 : 0;
}

TEST(Goldens, HaveEveryCodeAndEveryOptionalArgumentPresentAndAbsent) {
  for (const auto& [op, goldens] : all_goldens()) {
    const std::set<std::string> traits = traits_of(goldens);
    for (const Param& param : op->params) {
      for (int code = 0; code < count_of_codes(*op, param); ++code) {
        EXPECT_TRUE(traits.contains(fmt::format("{} {}", param.name, code)))
            << op->name << ' ' << param.name << ' ' << code;
      }
      for (const char* state : {"present", "absent"}) {
        EXPECT_TRUE(!param.optional || traits.contains(fmt::format("{} {}", param.name, state)))
            << op->name << ' ' << param.name << ' ' << state;
      }
    }
  }
}

TEST(Goldens, HaveEmptyAndScalarTensorsAndSpecialValuesForElementwiseOps) {
  const std::set<std::string_view> families = {"unary", "binary", "compare", "inplace"};
  for (const auto& [op, goldens] : all_goldens()) {
    const std::set<std::string> traits = traits_of(goldens);
    for (const char* trait : {"empty", "rank 0", "nan", "inf", "-inf", "subnormal"}) {
      const bool is_elementwise = families.contains(op->family) && op->name != "mm_out";
      EXPECT_TRUE(!is_elementwise || traits.contains(trait)) << op->name << ' ' << trait;
    }
  }
}

TEST(Goldens, FollowEveryOptimizerThroughTwentySteps) {
  for (const std::string_view name :
       {"adam_step", "adam_step_batched", "fused_adam_", "fused_adamw_", "capturable_sgd_",
        "capturable_adam_", "capturable_adamw_"}) {
    std::vector<Golden> long_ones = all_goldens().at(&signature_of(name));
    std::erase_if(long_ones, [](const Golden& golden) { return golden.test.then.size() < 19; });
    const std::set<std::string> traits = traits_of(long_ones);
    EXPECT_THAT(traits, Contains("weight_decay 2 in a plain case")) << name;
    if (name.starts_with("fused")) {
      EXPECT_THAT(traits, testing::IsSupersetOf(
                              {"a late parameter", "grad_scale present", "found_inf present"}))
          << name;
    } else if (name.starts_with("capturable")) {
      EXPECT_THAT(traits, testing::IsSupersetOf({"a late parameter", "found_inf present"})) << name;
    }
  }
}

/// The wheel holds them, and must stay under 20 MB.
TEST(Goldens, StayUnderFifteenMiB) {
  std::uintmax_t size = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(kCases)) {
    size += file.is_regular_file() ? file.file_size() : 0;
  }
  EXPECT_LT(size, 15 << 20);
}

bool spares_ordinary_values(const Trigger& trigger) {
  const auto is_met_in = [&](DType dtype) {
    const Operand ordinary{Array::of(dtype, {5}, Reals{0, 0x1p-11, 1, -1, 63})};
    return trigger.is_met_by({"neg", {{"t", ordinary}}});
  };
  return trigger.is_given() && !is_met_in(DType::f32) && !is_met_in(DType::f64);
}

TEST(KnownFindings, AreNarrowerThanOrdinaryAndHideNoRegression) {
  const std::vector<KnownFinding> findings = read_known_findings(kCases / "known");
  for (const KnownFinding& finding : findings) {
    const auto is_hard = [](Regime regime) {
      return regime != Regime::ordinary && regime != Regime::layout && regime != Regime::threshold;
    };
    const bool needs_rare_value = spares_ordinary_values(finding.trigger);
    EXPECT_TRUE(needs_rare_value || std::ranges::any_of(finding.regimes, is_hard)) << finding.id;
    EXPECT_TRUE(needs_rare_value ||
                !finding.applies_to({DeviceType::cpu}, {{"libtorch", "unknown"}}))
        << finding.id;
    EXPECT_FALSE(finding.since.empty()) << finding.id;
    for (const char* cause : {"refused", "result shape", "grad.t dtype", "grad.t missing"}) {
      EXPECT_FALSE(finding.covers_cause(cause)) << finding.id << " covers " << cause;
    }
    EXPECT_TRUE(finding.pinned && finding.pinned->want) << finding.id;
  }
  for (const char* folder : {"regressions", "regressions/strict"}) {
    for (const Path& file : files_in(kCases / folder, ".json")) {
      const Case test = read_case_file(file).at(0).test;
      EXPECT_EQ(find_covering(findings, test), nullptr) << file;
    }
  }
}

TEST(Drift, IsMoreThanAQuarterOfTheBound) {
  const auto answer = [](double want, double bound) {
    return Answer{{{"result",
                    DType::f32,
                    {},
                    Array::of(DType::f64, {1}, Reals{want}),
                    Array::of(DType::f64, {1}, Reals{bound})}}};
  };
  EXPECT_FALSE(drift(answer(1, 0.4), answer(1.09, 0.42)));
  EXPECT_TRUE(drift(answer(1, 0.4), answer(1.11, 0.4)));
  EXPECT_TRUE(drift(answer(1, 0.4), answer(1, 0.2)));
  EXPECT_TRUE(drift(answer(1, HUGE_VAL), answer(1, 0.4)));
}

TEST(GoldenFiles, AreRefusedWhenCutShortOrAltered) {
  const Path path = Path(testing::TempDir()) / fmt::format("assay-{}.safetensors", getpid());
  std::string content = read_file(GoldenFile::path_of(kCases, "sort"));
  const auto open = [&] { GoldenFile{path}; };
  write_file(path, content.substr(0, content.size() / 2));
  EXPECT_THAT(open, ThrowsMessage<Error>(HasSubstr("cut short")));
  content[content.size() / 2] ^= 1;
  write_file(path, content);
  EXPECT_THAT(open, ThrowsMessage<Error>(HasSubstr(path.string() + ": checksum")));
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace assay::cases
