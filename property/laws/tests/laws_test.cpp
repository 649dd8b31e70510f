// Each law holds for the op library, and fails once a fault of its kind is planted.

#include <gtest/gtest.h>

#include <cmath>

#include "harness/c_worker/requests.hpp"
#include "property/laws/law.hpp"
#include "property/laws/tests/support.hpp"

namespace assay::property::laws::test {
namespace {

using std::int64_t;

// Far outside an f32 bound, and small enough to go unseen by eye.
constexpr double kSlightlyOff = 1.001;

void expect_caught(const Law& law, const Case& test, Planted planted, const std::string& cause) {
  EXPECT_EQ(finding(law, library(), test), "pass");
  EXPECT_EQ(finding(law, planted, test), "fail: " + cause);
}

/// Scales one output of every call.
Planted scaling(const std::string& name, double factor = kSlightlyOff) {
  return Planted([=](const Case&, Outcome& outcome) { scale(outcome, name, factor); });
}

/// Scales one output of the calls of one op.
Planted scaling_in(const std::string& op, const std::string& name) {
  return Planted([=](const Case& call, Outcome& outcome) {
    scale(outcome, name, call.op == op ? kSlightlyOff : 1);
  });
}

/// Scales one output of the calls that have a layout.
Planted scaling_with_layouts(const std::string& name, double factor) {
  return Planted([=](const Case& call, Outcome& outcome) {
    scale(outcome, name, call == without_layouts(call) ? 1 : factor);
  });
}

Case transposed_log1p() {
  Operand t = tensor({2, 3});
  t.layout = Layout{{1, 2}};
  return {"log1p", {{"t", t}}, {tensor({2, 3})}};
}

TEST(Layout, CatchesAGradientThatDependsOnStrides) {
  expect_caught(kLayout, transposed_log1p(), scaling_with_layouts("grad.t", kSlightlyOff),
                "grad.t values");
}

TEST(Layout, AllowsADifferenceWithinTheBound) {
  Planted last_place = scaling_with_layouts("result", 1 + 0x1p-23);
  EXPECT_EQ(finding(kLayout, last_place, transposed_log1p()), "pass");
}

TEST(Layout, SaysNothingAboutDenseTensors) {
  EXPECT_EQ(finding(kLayout, library(), without_layouts(transposed_log1p())), "no verdict");
}

TEST(AnyLaw, FailsOnDamage) {
  const Planted leaking(
      [](const Case&, Outcome& outcome) { outcome.damage.emplace_back("a handle leaked"); });
  expect_caught(kLayout, transposed_log1p(), leaking, "damage");
}

TEST(AnyLaw, NeitherPassesNorFailsWhatIsUnsupported) {
  Planted partial([](const Case& call, Outcome& outcome) {
    if (call.op == "add") {
      outcome = {.problem = Problem{Status::unsupported, Direction::forward, "unsupported: add"}};
    }
  });
  const Case test{"add_", {{"t", tensor({3})}, {"other", tensor({3})}}};
  EXPECT_EQ(finding(kInplace, partial, test), "unsupported");
}

TEST(AnyLaw, BlamesNoSubjectForAnInvalidCase) {
  const Case test{"add", {{"a", tensor({2})}, {"b", tensor({3})}}};
  EXPECT_THROW(finding(kPosition, library(), test), InvalidCase);
}

TEST(Position, CatchesAVectorBodyThatDiffersFromItsTail) {
  const Planted body([](const Case&, Outcome& outcome) {
    Array& result = outcome.outputs.front().values;
    for (int64_t index = 0; index < result.size() / 16 * 16; ++index) {
      result.set(index, result.real(index) * kSlightlyOff);
    }
  });
  expect_caught(kPosition, {"log1p", {{"t", tensor({3})}}}, body, "result values");
}

TEST(Batch, CatchesAResultThatDependsOnTheBatchSize) {
  const Planted batched([](const Case& call, Outcome& outcome) {
    scale(outcome, "result", call.arg<Operand>("a").shape.front() > 1 ? kSlightlyOff : 1);
  });
  expect_caught(kBatch, {"matmul", {{"a", tensor({3, 4})}, {"b", tensor({4, 2})}}}, batched,
                "result values");
}

TEST(Inplace, CatchesAWrongValueOrGradient) {
  const Case test{"mul_", {{"t", tensor({2, 3})}, {"other", tensor({3})}}, {tensor({2, 3})}};
  expect_caught(kInplace, test, scaling("t"), "t values");
  expect_caught(kInplace, test, scaling("grad.other"), "grad.other values");
}

TEST(Foreach, CatchesAWrongLastEntry) {
  const Case test{"foreach_mul_scalar_",
                  {{"tensors", Operands{tensor({3}), tensor({2, 2})}}, {"scalar", 1.5}}};
  expect_caught(kForeach, test, scaling("tensors[1]"), "tensors values");
}

TEST(Fused, CatchesEpsInsideTheRoot) {
  const Case test{"adam_step",
                  {{"param", tensor({3})},
                   {"grad", tensor({3}, {1e-6, -2e-6, 3e-6})},
                   {"exp_avg", tensor({3}, {0.0})},
                   {"exp_avg_sq", tensor({3}, {0.0})},
                   {"lr", 0.1},
                   {"beta1", 0.9},
                   {"beta2", 0.999},
                   {"eps", 1e-8},
                   {"weight_decay", 0.01},
                   {"step", int64_t{1}}}};
  // For gradients this small, sqrt(v + eps) is close to sqrt(v) + sqrt(eps).
  const Planted inside([](const Case& call, Outcome& outcome) {
    if (call.op == "adam_step") {
      Case changed = call;
      changed.args["eps"] = std::sqrt(call.arg<double>("eps"));
      outcome = library().run(changed);
    }
  });
  expect_caught(kFused, test, inside, "param values");
}

TEST(Fused, CatchesAWrongBufferOrGradient) {
  const Operands grads = {tensor({3}), tensor({2})};
  const Case sgd{"capturable_sgd_",
                 {{"params", grads},
                  {"grads", grads},
                  {"momentum_buffers", grads},
                  {"lr", tensor({}, {0.1})},
                  {"momentum", 0.9},
                  {"weight_decay", 0.1},
                  {"found_inf", Absent{}}}};
  expect_caught(kFused, sgd, scaling("momentum_buffers[1]"), "momentum_buffers values");
  const Case clip{"clip_grads_", {{"grads", grads}, {"max_norm", 0.1}}};
  expect_caught(kFused, clip, scaling("grads[1]"), "grads values");
  const Case unscale{"unscale_grads_", {{"grads", grads}, {"scale", tensor({}, {3.0})}}};
  expect_caught(kFused, unscale, scaling("grads[1]"), "grads values");
}

TEST(Unrolled, CatchesAWrongStateOrWeightGradient) {
  const Operands layer = {tensor({8, 2}), tensor({8, 2}), tensor({8}), tensor({8})};
  Operands weights = layer;
  weights.insert(weights.end(), layer.begin(), layer.end());
  const Case test{"lstm",
                  {{"input", tensor({1, 3, 2})},
                   {"h_0", tensor({2, 1, 2})},
                   {"c_0", tensor({2, 1, 2})},
                   {"params", weights},
                   {"num_layers", int64_t{2}},
                   {"batch_first", int64_t{1}},
                   {"flatten", int64_t{0}}},
                  {tensor({1, 3, 2}), tensor({2, 1, 2})}};
  expect_caught(kUnrolled, test, scaling("c_n"), "c_n values");
  expect_caught(kUnrolled, test, scaling("grad.params[1]"), "grad.params values");
}

TEST(Adjoint, CatchesAWrongTranspose) {
  const Case test{"conv1d",
                  {{"input", tensor({1, 2, 6})},
                   {"weight", tensor({3, 2, 3})},
                   {"bias", tensor({3})},
                   {"stride", int64_t{2}},
                   {"padding", int64_t{1}},
                   {"dilation", int64_t{1}},
                   {"groups", int64_t{1}}},
                  {tensor({1, 3, 3})}};
  expect_caught(kAdjoint, test, scaling_in("conv_transpose1d", "result"), "inner product");
}

TEST(FiniteDifferences, CatchAGradientThatIsOffByAHundredThousandth) {
  const Case test{"log1p", {{"t", tensor({5}, DType::f64)}}, {tensor({5}, DType::f64)}};
  expect_caught(kFiniteDifferences, test, scaling("grad.t", 1 + 1e-5), "grad.t slope");
}

TEST(FiniteDifferences, LeaveKinksAndJumpsUnjudged) {
  const Operand one = tensor({1}, {1.0}, DType::f64);
  const Case kink{"clamp_min", {{"t", one}, {"min", 1.0}}, {one}};
  EXPECT_EQ(finding(kFiniteDifferences, library(), kink), "unjudged");
  EXPECT_EQ(finding(kFiniteDifferences, library(), {"floor", {{"t", one}}, {one}}), "unjudged");
}

/// Makes the second reading of the result a multiple of the first.
Planted rereading(double factor) {
  return Planted([=](Outcome& outcome) {
    outcome.outputs.back().values = outcome.outputs.front().values;
    scale(outcome, name_after_overwriting("result"), factor);
  });
}

TEST(Aliasing, CatchesAViewThatIsACopy) {
  const Case test{"transpose", {{"t", tensor({2, 3})}, {"dim0", int64_t{0}}, {"dim1", int64_t{1}}}};
  expect_caught(kAliasing, test, rereading(1), "not a view");
}

TEST(Aliasing, CatchesACopyThatIsAView) {
  expect_caught(kAliasing, {"deep_clone", {{"t", tensor({3})}}}, rereading(2), "not a copy");
}

TEST(Totals, CatchWeightsThatDoNotSumToOneAtLargeValues) {
  const Operand large = tensor({2, 3}, {1e9, 1e9, 1e9, 0, 1, 2});
  expect_caught(kTotals, {"softmax", {{"t", large}, {"dim", int64_t{1}}}}, scaling("result"),
                "result total");
  const Case test{
      "logsumexp", {{"t", large}, {"dim", int64_t{1}}, {"keepdim", int64_t{0}}}, {tensor({2})}};
  expect_caught(kTotals, test, scaling("grad.t"), "grad.t total");
}

TEST(Invalid, CatchesEachWayOfRefusingBadly) {
  const Case test = plain_call(signature_of("randn"), DType::f32);
  const auto on_refusal = [](const Planted::RequestFault& fault) {
    return Planted([=](Outcome& outcome) {
      if (outcome.problem) {
        fault(outcome);
      }
    });
  };
  expect_caught(kInvalid, test, on_refusal([](Outcome& outcome) { outcome.problem.reset(); }),
                "accepted");
  expect_caught(kInvalid, test,
                on_refusal([](Outcome& outcome) { outcome.problem->message = "bad argument"; }),
                "message");
  expect_caught(kInvalid, test,
                on_refusal([](Outcome& outcome) { outcome.damage.emplace_back("t was changed"); }),
                "damage");
  Planted crashing = on_refusal([](Outcome& outcome) { outcome.problem->status = Status::crash; });
  EXPECT_EQ(finding(kInvalid, crashing, test), "crash: crash");
}

TEST(Invalid, IsSkippedForASubjectWithoutBuildInfo) {
  Planted foreign([](Outcome& outcome) {
    outcome.problem = {Status::unsupported, Direction::forward, "unsupported: no build_info"};
  });
  EXPECT_EQ(finding(kInvalid, foreign, plain_call(signature_of("randn"), DType::f32)), "skip");
}

}  // namespace
}  // namespace assay::property::laws::test
