#include "e2e/nn/trainer.hpp"

#include <gmock/gmock.h>

#include "e2e/models/recipe.hpp"
#include "e2e/worker/stand_ins.hpp"

namespace assay::nn {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

struct Training {
  explicit Training(const Recipe& recipe) {
    for (const Uniform& weight : recipe.plan.weights) {
      weights.upload(draw(weight, 1), Device::cpu());
    }
    for (const Values& values : recipe.batch(1)) {
      batch.upload(values, Device::cpu());
    }
    model = recipe.build(weights);
    trainer.emplace(*model, weights, TrainerSettings{recipe.optimizer});
  }

  std::vector<float> losses() {
    std::vector<float> losses(3);
    for (float& loss : losses) {
      loss = trainer->step(batch).item<float>();
    }
    return losses;
  }

  NamedTensors weights;
  NamedTensors batch;
  std::unique_ptr<Model> model;
  std::optional<Trainer> trainer;
};

TEST(Trainer, WarmingUpLeavesNoTrace) {
  install_api(linked_api());
  Training warmed(recipe_named("lstm"));
  warm_up(*warmed.trainer, warmed.batch, 2);
  EXPECT_EQ(warmed.losses(), Training(recipe_named("lstm")).losses());
}

TEST(Trainer, BaseFunctionsAreEnoughForEveryModel) {
  Api base = linked_api();
  base.embedding = nullptr;
  base.scaled_dot_product_attention = nullptr;
  base.capturable_sgd_ = nullptr;
  base.capturable_adam_ = nullptr;
  base.capturable_adamw_ = nullptr;
  for (const Recipe& recipe : recipes()) {
    install_api(linked_api());
    const std::vector<float> wanted = Training(recipe).losses();
    install_api(e2e::with_stand_ins(base));
    EXPECT_THAT(Training(recipe).losses(), Pointwise(FloatNear(1e-5F * wanted[0]), wanted))
        << recipe.name;
  }
}

std::vector<std::string> calls;
int current_stream = 0;
int side_stream = 0;

template <class Result = char*>
Result log_call(std::string call) {
  calls.push_back(std::move(call));
  return Result();
}

/// The op library on the CPU, with streams and graphs that only log their calls.
Api with_logged_cuda() {
  Api api = linked_api();
  api.last_error = nullptr;
  api.get_current_device = [] { return 0; };
  api.set_current_device = [](int) {};
  api.device_synchronize = [](auto...) { return log_call("wait"); };
  api.gpu_stream_delete = nullptr;
  api.gpu_stream_get_current = [](int) { return reinterpret_cast<AssayStream>(&current_stream); };
  api.gpu_stream_new = [](int, int, AssayStream* stream) -> char* {
    *stream = reinterpret_cast<AssayStream>(&side_stream);
    return nullptr;
  };
  api.gpu_stream_set_current = [](AssayStream stream) {
    log_call<void>(stream == reinterpret_cast<AssayStream>(&side_stream) ? "side" : "back");
  };
  api.gpu_graph_new = [](AssayGraph*) -> char* { return nullptr; };
  api.gpu_graph_capture_begin = [](auto...) { return log_call("begin"); };
  api.gpu_graph_capture_end = [](auto...) { return log_call("end"); };
  api.gpu_graph_replay = [](auto...) { return log_call("replay"); };
  api.backward = [](AssayTensor loss) {
    log_call("step");
    return assay_backward(loss);
  };
  return api;
}

TEST(CapturedStep, WarmsUpOnASideStreamAndCapturesTheFirstStep) {
  install_api(with_logged_cuda());
  Training training(recipe_named("mlp"));
  const CapturedStep captured(*training.trainer, training.batch);
  const auto loss = captured.replay().item<float>();
  EXPECT_THAT(calls, ElementsAre("wait", "side", "step", "step", "step", "wait", "back", "begin",
                                 "step", "end", "replay"));
  EXPECT_EQ(loss, Training(recipe_named("mlp")).losses().front());
}

}  // namespace
}  // namespace assay::nn
