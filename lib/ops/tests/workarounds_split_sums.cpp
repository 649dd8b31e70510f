// Long sums are cut into pieces. On small whole numbers every order of summing is exact, so a term
// that a cut loses, repeats or misplaces shows against libtorch's own result.

#include <functional>

#include "runtime_support.hpp"

namespace assay::test {
namespace {

using Tensors = std::vector<Tensor>;
using Op = std::function<Tensor(const Tensors&)>;

class SplitSums : public RuntimeTest {
 protected:
  static void expect_plain_results(const std::vector<Integers>& shapes, const Op& op,
                                   DType dtype = DType::f32) {
    const auto results = [&](bool workarounds) {
      set_workarounds(workarounds);
      manual_seed(1);
      Tensors inputs;
      for (const Integers& shape : shapes) {
        inputs.push_back(randint(-3, 4, shape, dtype).set_requires_grad(true));
      }
      const Tensor result = op(inputs);
      result.mul_scalar_(2);
      result.backward_with(randint(-3, 4, result.shape(), dtype));
      std::vector<Doubles> all{values(result)};
      for (const Tensor& input : inputs) {
        all.push_back(values(input.grad()));
      }
      return all;
    };
    const auto plain = results(false);
    EXPECT_TRUE(results(true) == plain) << testing::PrintToString(shapes);
  }
};

constexpr std::int64_t kLong = 4500;

TEST_F(SplitSums, ProductsOfEveryRank) {
  const std::vector<std::vector<Integers>> pairs = {
      {{kLong}, {kLong}},         {{3, kLong}, {kLong}},
      {{kLong}, {2, kLong, 3}},   {{3, 4608}, {4608, 2}},
      {{kLong, 3}, {3, 2}},       {{2, 3}, {3, kLong}},
      {{kLong, 2, 3}, {3, 2}},    {{2, 3}, {kLong, 3, 2}},
      {{kLong, 2, 3}, {1, 3, 2}}, {{2, 1, 3, kLong}, {3, kLong, 2}}};
  for (const auto& shapes : pairs) {
    expect_plain_results(shapes, [](const Tensors& t) { return matmul(t[0], t[1]); });
  }
}

TEST_F(SplitSums, ProductsWithABias) {
  const Op layer = [](const Tensors& t) { return linear(t[0], t[1], t[2]); };
  expect_plain_results({{3, 1500, 2}, {3, 2}, {3}}, layer);
  expect_plain_results({{kLong}, {3, kLong}, {3}}, layer);
  for (const double beta : {0.0, 3.0}) {
    const Op sum = [beta](const Tensors& t) { return addmm(t[0], t[1], t[2], beta, -0.5); };
    expect_plain_results({{2}, {3, kLong}, {kLong, 2}}, sum);
    expect_plain_results({{3, 1}, {3, 4}, {4, 2}}, sum);
  }
}

TEST_F(SplitSums, BilinearForms) {
  const Op form = [](const Tensors& t) { return bilinear(t[0], t[1], t[2], t[3]); };
  expect_plain_results({{3, 1500, 2}, {3, 1500, 4}, {5, 2, 4}, {5}}, form);
  expect_plain_results({{kLong}, {2}, {3, kLong, 2}, {3}}, form);
}

TEST_F(SplitSums, LookUpsInF64) {
  constexpr std::int64_t kCount = 40000;
  const std::vector<Op> ops = {
      [](const Tensors& t) { return index_select(t[0], -1, randint(0, 2, {kCount}, DType::i32)); },
      [](const Tensors& t) { return gather(t[0], 1, randint(0, 2, {1, kCount, 3}, DType::i64)); },
      [](const Tensors& t) { return pad_mode(t[0], {-1, kCount, 2, 0}, 2, 0); }};
  for (const Op& op : ops) {
    expect_plain_results({{2, 2, 3}}, op, DType::f64);
  }
}

TEST_F(SplitSums, Convolutions) {
  const Op strided = [](const Tensors& t) {
    return conv2d(t[0], t[1], t[2], {2, 1}, {1, 2}, {1, 3}, 2);
  };
  // Cut between samples, between rows, and within a row.
  for (const Integers& image : {Integers{50, 4, 21, 10}, {2, 4, 150, 70}, {4, 4, kLong}}) {
    expect_plain_results({image, {6, 2, 3, 2}, {6}}, strided);
  }
  expect_plain_results({{1, 2, 4, 50, 100}, {3, 2, 1, 1, 1}}, [](const Tensors& t) {
    return conv3d(t[0], t[1], {}, {2, 1, 1}, {0, 0, 0}, {1, 1, 1}, 1);
  });
}

TEST_F(SplitSums, TransposedConvolutions) {
  expect_plain_results({{2, 4, 70, 65}, {4, 3, 3, 2}, {6}}, [](const Tensors& t) {
    return conv_transpose2d(t[0], t[1], t[2], {2, 1}, {1, 2}, {1, 2}, {1, 3}, 2);
  });
  expect_plain_results({{2, kLong}, {2, 3, 4}, {3}}, [](const Tensors& t) {
    return conv_transpose1d(t[0], t[1], t[2], 3, 5, 2, 1, 1);
  });
}

}  // namespace
}  // namespace assay::test
