#include <gmock/gmock.h>

#include <algorithm>
#include <assay/assay.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "e2e/worker/planting_tools.hpp"
#include "perf/benchmarks/benchmark.hpp"
#include "perf/workloads/workload.hpp"

namespace assay::perf {
namespace {

using e2e::fault::honest;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kSide = "assay";
constexpr std::array kModels = {"mlp", "transformer", "cnn", "lstm", "vae", "pythia", "llama"};

/// What a planted function has seen.
int calls_seen = 0;
int faults_seen = 0;

Json description_of(const std::string& name) {
  const auto all = training_benchmarks({harness::DeviceType::cuda});
  return all.at(std::ranges::find(all, name, &Benchmark::name) - all.begin()).workload();
}

/// With 100 elements in place of 70 million.
Json shrunk(const std::string& name) {
  Json description = description_of(name);
  description["shapes"] = {{8, 8}, {36}};
  description["norm"] = 10 * description.value("gradient", 0.0);
  description["elements"] = 100;
  return description;
}

void count_subnormals(const AssayTensor* tensors, int count) {
  for (const Tensor& tensor : e2e::borrow(tensors, count)) {
    const Tensor magnitude = tensor.abs();
    const Tensor tiny = magnitude.gt(0) * magnitude.lt(0x1p-126);
    faults_seen += tiny.sum().item<int>();
  }
}

template <auto Adam>
char* watched_adam(const AssayTensor* parameters, const AssayTensor* gradients,
                   const AssayTensor* first_moments, const AssayTensor* second_moments,
                   const AssayTensor* steps, int count, AssayTensor lr, double beta1, double beta2,
                   double eps, double weight_decay, AssayTensor found_inf) {
  // What fades shows at the end of a run.
  if (++calls_seen % 16 == 0) {
    for (const AssayTensor* list : {parameters, gradients, first_moments, second_moments}) {
      count_subnormals(list, count);
    }
  }
  return (honest.*Adam)(parameters, gradients, first_moments, second_moments, steps, count, lr,
                        beta1, beta2, eps, weight_decay, found_inf);
}

class TrainingWorkloads : public testing::Test {
 protected:
  void SetUp() override {
    calls_seen = faults_seen = 0;
    honest = api = library_.api();
    library_.call(&Api::set_num_threads, 1);
  }

  /// Over `api`, with whatever the test has planted there.
  std::unique_ptr<Workload> load(WorkloadFactory make, const Json& description) {
    install_api(api);
    return make(tensors_, Field(description));
  }

  void expect_refusal(WorkloadFactory make, const Json& description, const std::string& text) {
    EXPECT_THAT([&] { load(make, description)->digest(kSide); },
                ThrowsMessage<Refusal>(HasSubstr(text)));
  }

  Api api;

 private:
  Library library_{ASSAY_LIBRARY, "assay_"};
  Tensors tensors_{library_, {}};
};

TEST_F(TrainingWorkloads, ALossThatDoesNotFallIsRefused) {
  api.capturable_sgd_ = [](auto...) -> char* { return nullptr; };
  expect_refusal(make_training_workload, description_of("step/mlp"), "the loss to fall");
}

TEST_F(TrainingWorkloads, ARunStartsOverExactlyAndNeverReachesSubnormals) {
  api.capturable_adam_ = watched_adam<&Api::capturable_adam_>;
  api.capturable_adamw_ = watched_adam<&Api::capturable_adamw_>;
  for (const std::string model : kModels) {
    const Json description = description_of("step/" + model);
    const auto workload = load(make_training_workload, description);
    calls_seen = 0;
    workload->repeat(kSide, description["restart_after"]);
    EXPECT_EQ(faults_seen, 0) << model;
    EXPECT_EQ(workload->digest(kSide), load(make_training_workload, description)->digest(kSide))
        << model;
  }
}

TEST_F(TrainingWorkloads, WithoutRestartsARunDoesReachSubnormals) {
  api.capturable_adam_ = watched_adam<&Api::capturable_adam_>;
  Json description = description_of("step/vae");
  description["restart_after"] = 1000;
  load(make_training_workload, description)->repeat(kSide, 1000);
  EXPECT_GT(faults_seen, 0);
}

TEST_F(TrainingWorkloads, ASubjectWithBaseFunctionsOnlyTrainsToTheSameLoss) {
  const Json description = description_of("step/pythia");
  const double want = load(make_training_workload, description)->digest(kSide);
  api.capturable_adamw_ = nullptr;
  api.scaled_dot_product_attention = nullptr;
  EXPECT_NEAR(load(make_training_workload, description)->digest(kSide), want, 1e-4);
}

TEST_F(TrainingWorkloads, AWrongUpdateIsRefused) {
  using e2e::fault::editing_update;
  using e2e::fault::Update;
  const Json description = shrunk("optimizer/capturable");
  EXPECT_GT(load(make_optimizer_workload, description)->digest(kSide), 0);
  editing_update([](Update& update) { --update.count; })(api);
  expect_refusal(make_optimizer_workload, description, "the first moments");
  editing_update([](Update& update) { update.beta2 = 0.999; })(api);
  expect_refusal(make_optimizer_workload, description, "the second moments");
  editing_update([](Update& update) { update.weight_decay = 0; })(api);
  expect_refusal(make_optimizer_workload, description, "the parameters");
}

TEST_F(TrainingWorkloads, EveryCallOfClippingScales) {
  api.clip_grads_ = [](const AssayTensor* gradients, int count, double limit, AssayTensor* norm) {
    char* const error = honest.clip_grads_(gradients, count, limit, norm);
    calls_seen += e2e::borrow(*norm).item<double>() > 1.05 * limit && limit > 1e-6 ? 1 : 0;
    return error;
  };
  load(make_optimizer_workload, shrunk("optimizer/clip"))->repeat(kSide, 300);
  EXPECT_EQ(calls_seen, 300);
}

TEST_F(TrainingWorkloads, ClippingThatDoesNothingIsRefused) {
  api.clip_grads_ = [](const AssayTensor* gradients, int count, double, AssayTensor* norm) {
    return honest.clip_grads_(gradients, count, 1e30, norm);
  };
  expect_refusal(make_optimizer_workload, shrunk("optimizer/clip"), "the gradients");
}

TEST_F(TrainingWorkloads, ACopyThatNeverArrivesIsRefused) {
  const Json description = shrunk("transfer/download/pageable");
  EXPECT_EQ(load(make_device_workload, description)->digest(kSide), 1.5);
  api.copy_ = [](auto...) -> char* { return nullptr; };
  expect_refusal(make_device_workload, description, "the copy");
}

TEST_F(TrainingWorkloads, AllReduceIsSkippedWithOneGpu) {
  api.cuda_device_count = [] { return 1; };
  expect_refusal(make_device_workload, shrunk("nccl/all-reduce"), "skipped: needs two GPUs");
}

}  // namespace
}  // namespace assay::perf
