// Generated cases judge the values of the fast paths. These tests cover what a case cannot set up.

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <limits>
#include <map>
#include <string>

#include "arguments_support.hpp"

namespace assay::ops::test {
namespace {

/// Enough for three threads, and no multiple of a vector.
constexpr int64_t kMany = 100'003;
constexpr double kHuge = 0x1p127;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Equal, or both NaN.
bool is_same_value(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

class FastPaths : public CTest {
 protected:
  void TearDown() override {
    assay_set_num_threads(1);
    CTest::TearDown();
  }

  /// Ones, but for the last element.
  AssayTensor ending_in(double last) {
    Values data(kMany, 1);
    data.back() = last;
    return tensor({kMany}, data);
  }

  /// Values from -2 to 2, with a period that is prime.
  AssayTensor varied(const Shape& shape, double phase) {
    Values data(1009);
    for (size_t i = 0; i < data.size(); ++i) {
      data[i] = 2 * std::sin(phase + static_cast<double>(i));
    }
    return tensor(shape, data);
  }

  Values gelu_gradient(AssayTensor input) {
    AssayTensor x = call(assay_set_requires_grad, input, 1);
    EXPECT_EQ(message_of(assay_backward(call(assay_sum, call(assay_gelu, x)))), "");
    return values(call(assay_grad, x));
  }
};

TEST_F(FastPaths, AnOverflowIsRepairedOnAnyThread) {
  for (const int threads : {1, 3}) {
    assay_set_num_threads(threads);
    AssayTensor middle = call(assay_lerp, ending_in(-kHuge), ending_in(kHuge), 0.75);
    EXPECT_EQ(values(middle).back(), kHuge / 2) << threads;
    EXPECT_EQ(values(call(assay_gelu, ending_in(1.5 * kHuge))).back(), 1.5 * kHuge) << threads;
    EXPECT_EQ(values(call(assay_fmod_scalar, ending_in(kHuge), 0.25)).back(), 0) << threads;
  }
}

TEST_F(FastPaths, TheCallersStatusFlagsStayRaised) {
  assay_set_num_threads(1);
  AssayTensor t = tensor({2});
  std::feraiseexcept(FE_OVERFLOW);
  call(assay_lerp, t, t, 0.5);
  EXPECT_NE(std::fetestexcept(FE_OVERFLOW), 0);
  EXPECT_EQ(values(call(assay_mean, tensor({2}, {kHuge}))), Values{kHuge});
  std::feclearexcept(FE_ALL_EXCEPT);
}

TEST_F(FastPaths, ResultsDoNotDependOnTheNumberOfThreads) {
  const auto results = [&](int threads) {
    assay_set_num_threads(threads);
    AssayTensor t = varied({kMany}, 0);
    AssayTensor x = call(assay_set_requires_grad, varied({2, 67, 45}, 0), 1);
    AssayTensor y = call(assay_set_requires_grad, varied({2, 70, 45}, 1), 1);
    AssayTensor distances = call(assay_cdist, x, y, 2);
    EXPECT_EQ(message_of(assay_backward_with(distances, varied({2, 67, 70}, 2))), "");
    AssayTensor infinite = ending_in(kInfinity);
    AssayTensor ones = ending_in(1);
    return std::map<std::string, Values>{
        {"hardswish", values(call(assay_hardswish, t))},
        {"norm", values(call(assay_norm, t))},
        {"logit loss", values(call(assay_bce_with_logits_loss, t, varied({kMany}, 1), 0))},
        {"cdist", values(distances)},
        {"cdist's gradient of x", values(call(assay_grad, x))},
        {"cdist's gradient of y", values(call(assay_grad, y))},
        {"gelu's gradient at infinity", gelu_gradient(tensor({32}, {kInfinity}))},
        {"gelu's gradient at one infinity", gelu_gradient(tensor({1}, {kInfinity}))},
        {"gelu's gradient at NaN", gelu_gradient(tensor({32}, {kNan}))},
        {"lerp from infinity", values(call(assay_lerp, infinite, ones, 0.75))},
        {"lerp_tensor from infinity",
         values(call(assay_lerp_tensor, infinite, ones, tensor({kMany}, {0.75})))}};
  };
  const auto on_three = results(3);
  for (const auto& [name, on_one] : results(1)) {
    EXPECT_TRUE(std::ranges::equal(on_one, on_three.at(name), is_same_value)) << name;
  }
}

TEST_F(FastPaths, ARepairLeavesOtherElementsAlone) {
  EXPECT_EQ(
      values(call(assay_lerp, tensor({2}, {kInfinity, -kHuge}), tensor({2}, {1, kHuge}), 0.75)),
      (Values{kInfinity, kHuge / 2}));
  EXPECT_TRUE(std::ranges::equal(gelu_gradient(tensor({3}, {kInfinity, kNan, 0})),
                                 Values{1, kNan, 0.5}, is_same_value));
}

TEST_F(FastPaths, CdistRefusesASecondBackward) {
  AssayTensor x = call(assay_set_requires_grad, varied({67, 45}, 0), 1);
  AssayTensor distances = call(assay_cdist, x, varied({70, 45}, 1), 2);
  AssayTensor upstream = tensor({67, 70});
  EXPECT_EQ(message_of(assay_backward_with(distances, upstream)), "");
  EXPECT_TRUE(refused(assay_backward_with(distances, upstream), "a second time"));
}

// These three leave the check of a contiguous index to libtorch's kernel.
TEST_F(FastPaths, GatherAndScattersRefuseAStrayIndex) {
  constexpr const char* kMessage = "values of index to be at least 0 and below 40";
  for (const int threads : {1, 3}) {
    assay_set_num_threads(threads);
    for (const Shape& shape : {Shape{40}, Shape{40, 1}, Shape{40, 2500}}) {
      for (const double stray : {-1.0, 40.0}) {
        AssayTensor t = tensor(shape);
        Values positions(assay_numel(t), 0);
        positions.back() = stray;
        AssayTensor index = tensor(shape, positions, ASSAY_I64);
        EXPECT_TRUE(refused(assay_gather(t, 0, index, out()), kMessage));
        EXPECT_TRUE(refused(assay_scatter(t, 0, index, t, out()), kMessage));
        EXPECT_TRUE(refused(assay_scatter_add(t, 0, index, t, out()), kMessage));
      }
    }
  }
}

}  // namespace
}  // namespace assay::ops::test
