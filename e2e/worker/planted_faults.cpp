#include "e2e/worker/planted_faults.hpp"

#include <utility>

#include "e2e/worker/planting_tools.hpp"

namespace assay::e2e {
namespace {

using namespace fault;

const ModelNames kAll = {"mlp", "transformer", "cnn", "lstm", "vae", "pythia", "llama"};
const ModelNames kWithAdam = {"transformer", "cnn", "lstm", "vae", "pythia", "llama"};
const ModelNames kWithAdamW = {"transformer", "lstm", "pythia", "llama"};
const ModelNames kWithAttention = {"transformer", "pythia"};
const ModelNames kWithRelu = {"mlp", "transformer", "cnn", "vae"};
const ModelNames kClassifiers = {"cnn", "pythia", "llama"};
const ModelNames kCnn = {"cnn"};
const ModelNames kVae = {"vae"};
const ModelNames kPythia = {"pythia"};
const ModelNames kLlama = {"llama"};
// One for each optimizer.
const ModelNames kSample = {"mlp", "cnn", "pythia"};

// Gradients.

void freeze_first_weight(Api& api) {
  api.set_requires_grad = [](AssayTensor weight, int /*requires_grad*/, AssayTensor* result) {
    hoard.push_back(borrow(weight));
    return honest.set_requires_grad(weight, hoard.size() > 1 ? 1 : 0, result);
  };
}

const Plant kHalveGradients =
    changing_input<&Api::backward>([](const Tensor& loss) { return loss / 2; });

void keep_old_gradients(Api& api) {
  api.zero_grad_set_to_none = [](AssayTensor) {};
}

void scale_rows_by_frequency(Api& api) {
  api.embedding = [](AssayTensor weight, AssayTensor indices, std::int64_t padding, int,
                     auto... rest) {
    return honest.embedding(weight, indices, padding, 1, rest...);
  };
}

// Layers.

const Plant kZeroAttention =
    editing_attention([](AttentionCall& call) { call.value = call.value * 0; });

void drop_rotary(Api& api) {
  api.cos = honest.ones_like;
  api.sin = honest.zeros_like;
}

void reshape_for_transpose(Api& api) {
  api.transpose = [](AssayTensor input, int first, int second, AssayTensor* result) {
    const Tensor transposed = honestly(&Api::transpose, input, first, second);
    return give(borrow(input).reshape(transposed.shape()), result);
  };
}

void drop_recurrence(Api& api) {
  api.lstm_cached = [](AssayTensor input, AssayTensor, AssayTensor, AssayRnnParams weights,
                       std::int64_t layers, bool batch_first, AssayTensor* output, auto... state) {
    // Every position becomes a sequence of its own.
    const Tensor sequences = borrow(input);
    const Tensor positions = sequences.flatten(0, 1).unsqueeze(1);
    const Tensor start = zeros_like(positions.transpose(0, 1)).contiguous();
    AssayTensor hidden = nullptr;
    detail::throw_if_message(honest.lstm_cached(positions.handle(), start.handle(), start.handle(),
                                                weights, layers, batch_first, &hidden, state...));
    return give(Tensor(hidden).reshape(sequences.shape()), output);
  };
}

void widen_norm_eps(Api& api) {
  api.native_layer_norm = [](AssayTensor input, AssayTensor weight, AssayTensor bias,
                             std::int64_t size, double eps, auto... results) {
    return honest.native_layer_norm(input, weight, bias, size, 100 * eps, results...);
  };
}

void interleave_rotary_pairs(Api& api) {
  api.rope = [](AssayTensor heads, std::int64_t features, std::int64_t offset, double base, int,
                AssayTensor* result) {
    return honest.rope(heads, features, offset, base, 1, result);
  };
}

void raise_rotary_base(Api& api) {
  api.rope = [](AssayTensor heads, std::int64_t features, std::int64_t offset, double base,
                auto... rest) { return honest.rope(heads, features, offset, 2 * base, rest...); };
}

/// Head h reads the keys h % G, where it should read h / (H / G).
void deal_heads_to_groups(Api& api) {
  api.grouped_attention = [](AssayTensor query, AssayTensor key, AssayTensor value, auto... rest) {
    const std::int64_t sharing = borrow(query).shape(1) / borrow(key).shape(1);
    return honest.grouped_attention(query, borrow(key).repeat({1, sharing, 1, 1}).handle(),
                                    borrow(value).repeat({1, sharing, 1, 1}).handle(), rest...);
  };
}

void hide_first_key_from_last_query(Api& api) {
  api.grouped_attention = [](AssayTensor query, AssayTensor key, AssayTensor value,
                             AssayTensor lengths, int is_causal, std::int64_t, auto... rest) {
    return honest.grouped_attention(query, key, value, lengths, is_causal, borrow(key).shape(2) - 1,
                                    rest...);
  };
}

void swap_gate_and_up(Api& api) {
  api.swiglu = [](AssayTensor gate, AssayTensor up, AssayTensor* result) {
    return honest.swiglu(up, gate, result);
  };
}

void gate_by_gelu(Api& api) {
  api.swiglu = [](AssayTensor gate, AssayTensor up, AssayTensor* result) {
    return honest.geglu(gate, up, 0, result);
  };
}

void shrink_rms_eps(Api& api) {
  api.rms_norm = [](AssayTensor input, AssayTensor weight, double eps, AssayTensor* result) {
    return honest.rms_norm(input, weight, eps / 10, result);
  };
}

void flip_kernels(Api& api) {
  api.conv2d = [](AssayTensor images, AssayTensor weight, auto... rest) {
    return honest.conv2d(images, borrow(weight).flip({2, 3}).handle(), rest...);
  };
}

void smooth_labels(Api& api) {
  api.cross_entropy_loss = [](AssayTensor logits, AssayTensor labels, std::int64_t reduction,
                              std::int64_t ignored, double, AssayTensor* result) {
    return honest.cross_entropy_loss(logits, labels, reduction, ignored, 0.01, result);
  };
}

// Optimizers.

const Plant kDropBiasCorrection =
    editing_update([](Update& update) { foreach_add_(update.steps, 1e6); });

void couple_decay(Api& api) { api.capturable_adamw_ = honest.capturable_adam_; }

// Variants.

void ignore_autocast(Api& api) {
  api.autocast_guard_new = [](int, int) { return reinterpret_cast<AssayAutocastGuard>(&honest); };
  api.autocast_guard_delete = [](AssayAutocastGuard) {};
}

void leave_gradients_scaled(Api& api) {
  api.unscale_grads_ = [](const AssayTensor* grads, int count, AssayTensor scale,
                          AssayTensor* result) {
    return honest.unscale_grads_(grads, count, ones_like(borrow(scale)).handle(), result);
  };
}

void never_back_off(Api& api) {
  api.update_loss_scale_ = [](AssayTensor scale, AssayTensor good_steps, AssayTensor found_inf,
                              auto... rest) {
    return honest.update_loss_scale_(scale, good_steps, zeros_like(borrow(found_inf)).handle(),
                                     rest...);
  };
}

void never_clip(Api& api) {
  api.clip_grads_ = [](const AssayTensor* grads, int count, double, AssayTensor* result) {
    return honest.clip_grads_(grads, count, 1e30, result);
  };
}

void keep_gradients_apart(Api& api) {
  api.communicator_all_reduce = [](auto...) -> char* { return nullptr; };
}

// Residency and leaks.

void rotate_on_host(Api& api) {
  api.roll = [](AssayTensor input, std::int64_t shift, int dim, AssayTensor* result) {
    const Tensor heads = borrow(input);
    const Tensor rolled = honestly(&Api::roll, heads.to(Device::cpu()).handle(), shift, dim);
    return give(rolled.to(heads.device()), result);
  };
}

const Plant kDetourInBackward =
    changing_input<&Api::backward>([](const Tensor& loss) { return through_host(loss); });

const Plant kDetourInOptimizer = editing_update(
    [](Update& update) { update.gradients.front().copy_(through_host(update.gradients.front())); });

const Plant kReadRateOnHost = editing_update(
    [](Update& update) { update.lr = full_like(update.lr, update.lr.item<double>()); });

const Plant kLeakHandles =
    changing_input<&Api::backward>([](const Tensor& loss) { return hoard.emplace_back(loss); });

const Plant kLeakDeviceMemory = changing_input<&Api::backward>([](const Tensor& loss) {
  const Tensor more = zeros({256}, DType::f32, loss.device());
  hoard = {hoard.empty() ? more : cat({hoard.front(), more}, 0)};
  return loss;
});

PlantedFault on_device(std::string_view name, ModelNames models, Plant plant) {
  return {.name = name, .models = std::move(models), .plant = plant, .needs_device = true};
}

}  // namespace

const std::vector<PlantedFault>& faults() {
  static const std::vector<PlantedFault> all = {
      {"a frozen layer", kAll, freeze_first_weight},
      {"halved gradients", kAll, kHalveGradients},
      {"no zero_grad", kAll, keep_old_gradients},
      {"a VAE without its reconstruction gradient", kVae,
       changing_input<&Api::mse_loss>([](const Tensor& t) { return without_gradient(t); })},
      {"no gradient through exp", kVae,
       changing_input<&Api::exp>([](const Tensor& t) { return without_gradient(t); })},
      {"ReLU ignored in backward", kWithRelu,
       replacing<&Api::relu>([](const Tensor& t) { return with_gradient_of(t, t.clamp_min(0)); })},
      {"embedding gradients scaled by frequency", kPythia, scale_rows_by_frequency},
      {"attention zeroed", kWithAttention, kZeroAttention},
      {"no causal mask", kPythia,
       editing_attention([](AttentionCall& call) { call.is_causal = 0; })},
      {"attention scores unscaled", kWithAttention,
       editing_attention([](AttentionCall& call) { call.scale = 1; })},
      {"no gradient for the keys", kWithAttention,
       editing_attention([](AttentionCall& call) { call.key = without_gradient(call.key); })},
      {"no rotary embedding", kPythia, drop_rotary},
      {"a rotary embedding that turns backwards", kPythia,
       changing_input<&Api::sin>([](const Tensor& angles) { return -angles; })},
      {"heads split by reshape alone", kWithAttention, reshape_for_transpose},
      {"interleaved rotary pairs", kLlama, interleave_rotary_pairs},
      {"twice the rotary base", kLlama, raise_rotary_base},
      {"heads dealt to their groups in turn", kLlama, deal_heads_to_groups},
      {"a window one key too short", kLlama, hide_first_key_from_last_query},
      {"gate and up swapped", kLlama, swap_gate_and_up},
      {"GeGLU for SwiGLU", kLlama, gate_by_gelu},
      {"RMSNorm with a tenth of its eps", kLlama, shrink_rms_eps},
      {"an LSTM without recurrence", {"lstm"}, drop_recurrence},
      {"GELU in its tanh form", kPythia,
       replacing<&Api::gelu>([](const Tensor& t) { return t.gelu_tanh(); })},
      {"a leaky ReLU", kWithRelu,
       replacing<&Api::relu>([](const Tensor& t) { return t.leaky_relu(0.01); })},
      {"LayerNorm with 100 times its eps", kWithAttention, widen_norm_eps},
      {"flipped convolution kernels", kCnn, flip_kernels},
      {"pooling windows off by one", kCnn,
       changing_input<&Api::avg_pool2d>([](const Tensor& images) { return images.roll(1, 3); })},
      {"products with 11-bit inputs", kAll, changing_input<&Api::linear>([](const Tensor& t) {
         return with_gradient_of(t, t.to(DType::f16).to(DType::f32));
       })},
      {"smoothed labels", kClassifiers, smooth_labels},
      {"a weight left out of the optimizer", kAll,
       editing_update([](Update& update) { --update.count; })},
      {"a learning rate 1% too high", kAll,
       editing_update([](Update& update) { update.lr = update.lr * 1.01; })},
      {"Adam without bias correction", kWithAdam, kDropBiasCorrection},
      {"Adam stuck at its first step", kWithAdam,
       editing_update([](Update& update) { foreach_zero_(update.steps); })},
      {"Adam without momentum", kWithAdam,
       editing_update([](Update& update) { foreach_zero_(update.first_moments); })},
      {"Adam with another beta2", kWithAdam,
       editing_update([](Update& update) { update.beta2 = 0.99; })},
      {"Adam with 100 times its eps", kWithAdam,
       editing_update([](Update& update) { update.eps *= 100; })},
      {"no weight decay", kWithAdamW,
       editing_update([](Update& update) { update.weight_decay = 0; })},
      {"L2 for decoupled decay", kWithAdamW, couple_decay},
      {"autocast ignored", kSample, ignore_autocast, kAutocast},
      {"halved gradients under autocast", kAll, kHalveGradients, kAutocast},
      {"attention zeroed under autocast", kWithAttention, kZeroAttention, kAutocast},
      {"no bias correction under autocast", kWithAdam, kDropBiasCorrection, kAutocast},
      {"an overflow that is not skipped", kSample,
       editing_update([](Update& update) { update.found_inf = nullptr; }), kLossScaling},
      {"gradients left scaled", kSample, leave_gradients_scaled, kLossScaling},
      {"a loss scale that never backs off", kSample, never_back_off, kLossScaling},
      {"clipping that does nothing", kAll, never_clip, kClipping},
      {"ranks that do not share gradients", kSample, keep_gradients_apart, kDataParallel},
      on_device("a host detour in the rotary embedding", kPythia, rotate_on_host),
      on_device("a host detour in the gate", kLlama,
                changing_input<&Api::swiglu>([](const Tensor& t) { return through_host(t); })),
      on_device("a host detour in backward", kSample, kDetourInBackward),
      on_device("a host detour in the optimizer", kSample, kDetourInOptimizer),
      on_device("a learning rate read on the host", kSample, kReadRateOnHost),
      on_device("leaked handles", kSample, kLeakHandles),
      on_device("leaked device memory", kSample, kLeakDeviceMemory),
  };
  return all;
}

Planted::Planted(const PlantedFault& fault, Api& api) {
  honest = api;
  fault.plant(api);
}

Planted::~Planted() { hoard.clear(); }

}  // namespace assay::e2e
