// Generated cases judge the values of the fast paths. These tests cover what a case cannot set up.

#include <cfenv>
#include <cmath>

#include "arguments_support.hpp"

namespace assay::ops::test {
namespace {

/// Enough for three threads, and no multiple of a vector.
constexpr int64_t kMany = 100'003;
constexpr double kHuge = 0x1p127;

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
    return std::vector{values(call(assay_hardswish, t)),
                       values(call(assay_norm, t)),
                       values(call(assay_bce_with_logits_loss, t, varied({kMany}, 1), 0)),
                       values(distances),
                       values(call(assay_grad, x)),
                       values(call(assay_grad, y))};
  };
  EXPECT_TRUE(results(1) == results(3));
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
