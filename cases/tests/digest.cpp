#include "cases/suite/digest.hpp"

#include <gtest/gtest.h>

#include <cmath>

namespace assay::cases {
namespace {

constexpr std::int64_t kSize = 66'563;

/// `neg` of a long tensor, with a bound of one part in `1 / tolerance`.
struct Negation {
  explicit Negation(DType dtype, double tolerance = 0) : got(Array::zeros(dtype, {kSize})) {
    Reals bounds;
    for (std::int64_t index = 0; index < kSize; ++index) {
      got.set(index, 2 + std::sin(static_cast<double>(index)));
      bounds.push_back(got.real(index) * tolerance);
    }
    Expected expected{"result", dtype, {kSize}, got};
    if (tolerance > 0) {
      expected.bound = Array::of(DType::f64, {kSize}, bounds);
    }
    digest = digest_of({{expected}}, /*whole=*/false);
  }

  [[nodiscard]] Verdict verdict() const {
    Outcome outcome;
    outcome.outputs.push_back({"result", got});
    return judge(Case{"neg", {{"t", Operand{got}}}}, digest, outcome).front();
  }

  Array got;
  Digest digest;
};

TEST(Digest, KeepsAFewElements) {
  const Negation call(DType::f32);
  EXPECT_EQ(call.digest.samples.outputs.front().want.size(), 3);
  EXPECT_EQ(call.verdict().status, Status::pass);
}

TEST(Digest, ShowsOneBitOfAnExactOutputOutsideTheSample) {
  Negation call(DType::bf16);
  call.got.set(4096, call.got.real(4096) + ulp_at(DType::bf16, call.got.real(4096)));
  EXPECT_EQ(call.verdict().cause, "result values");
}

TEST(Digest, ShowsOneElementThatIsAThousandthOff) {
  Negation call(DType::f32, 4e-7);
  call.got.set(40'000, call.got.real(40'000) * 1.001);
  EXPECT_EQ(call.verdict().cause, "result values");
}

TEST(Digest, ShowsElementsInAnotherOrder) {
  Negation call(DType::f32, 4e-7);
  const Array right = call.got;
  for (std::int64_t index = 100; index < 116; ++index) {
    call.got.copy_element(index, right, 215 - index);
  }
  EXPECT_EQ(call.verdict().cause, "result values");
}

TEST(Digest, ShowsANaN) {
  Negation call(DType::f16, 4e-3);
  call.got.set(30'001, std::nan(""));
  EXPECT_EQ(call.verdict().cause, "result non-finite");
}

TEST(Digest, AllowsEveryElementNearlyItsWholeBound) {
  Negation call(DType::f64, 1e-9);
  for (std::int64_t index = 0; index < kSize; ++index) {
    call.got.set(index, call.got.real(index) * (1 + 0.99e-9));
  }
  EXPECT_EQ(call.verdict().status, Status::pass);
}

}  // namespace
}  // namespace assay::cases
