#include "e2e/nn/layers.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace assay::nn {
namespace {

// Codes of the C ABI.
constexpr std::int64_t kMeanReduction = 1;
constexpr std::int64_t kLstmMode = 2;
constexpr std::int64_t kNoIgnoredLabel = -100;
constexpr std::int64_t kNoPaddingRow = -1;
constexpr double kUsualScale = 0;

}  // namespace

void NamedTensors::add(std::string name, Tensor tensor) {
  names_.push_back(std::move(name));
  tensors_.push_back(std::move(tensor));
}

void NamedTensors::upload(const Values& values, Device device) {
  add(values.name, values.integers.empty() ? from_values(values.reals, values.shape, device)
                                           : from_values(values.integers, values.shape, device));
}

const Tensor& NamedTensors::operator[](std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) {
    throw Error("[model] expected a tensor named " + std::string(name) + " but received none");
  }
  return tensors_[found - names_.begin()];
}

Tensor NamedTensors::find(std::string_view name) const {
  return std::ranges::count(names_, name) == 0 ? Tensor() : (*this)[name];
}

Layer linear_layer(const NamedTensors& weights, const std::string& name) {
  const Tensor& weight = weights[name + ".weight"];
  const Tensor bias = weights.find(name + ".bias");
  return [=](const Tensor& input) { return linear(input, weight, bias); };
}

Layer convolution_layer(const NamedTensors& weights, const std::string& name) {
  const Tensor& weight = weights[name + ".weight"];
  const Tensor& bias = weights[name + ".bias"];
  return [=, padding = weight.shape(3) / 2](const Tensor& images) {
    return conv2d(images, weight, bias, /*stride=*/{1, 1}, {padding, padding}, /*dilation=*/{1, 1},
                  /*groups=*/1);
  };
}

Layer norm_layer(const NamedTensors& weights, const std::string& name, double eps) {
  const Tensor& weight = weights[name + ".weight"];
  const Tensor& bias = weights[name + ".bias"];
  return [=, width = weight.numel()](const Tensor& input) {
    return native_layer_norm(input, weight, bias, width, eps).output;
  };
}

Layer rms_norm_layer(const NamedTensors& weights, const std::string& name, double eps) {
  return [eps, weight = weights[name + ".weight"]](const Tensor& input) {
    return rms_norm(input, weight, eps);
  };
}

Layer embedding_layer(const NamedTensors& weights, const std::string& name) {
  return [weight = weights[name + ".weight"]](const Tensor& tokens) {
    return embedding(weight, tokens, kNoPaddingRow, /*scale_grad_by_freq=*/false, /*sparse=*/false);
  };
}

Layer lstm_layer(const NamedTensors& weights, const std::string& name) {
  const RnnParams params =
      rnn_params_create({weights[name + ".weight_ih"], weights[name + ".weight_hh"],
                         weights[name + ".bias_ih"], weights[name + ".bias_hh"]},
                        kLstmMode, /*num_layers=*/1, /*batch_first=*/true, /*flatten=*/true);
  return [params, hidden = weights[name + ".weight_hh"].shape(1)](const Tensor& input) {
    const Tensor state = zeros({1, input.shape(0), hidden}, input.dtype(), input.device());
    return lstm_cached(input, state, state, params, /*num_layers=*/1, /*batch_first=*/true).output;
  };
}

Layer rotary_layer(std::int64_t length, std::int64_t features, double base, Device device) {
  const std::int64_t pairs = features / 2;
  std::vector<float> angles;
  for (std::int64_t position = 0; position < length; ++position) {
    for (const double sign : {-1.0, 1.0}) {
      for (std::int64_t pair = 0; pair < pairs; ++pair) {
        const double rate = std::pow(base, -static_cast<double>(pair) / static_cast<double>(pairs));
        angles.push_back(static_cast<float>(sign * static_cast<double>(position) * rate));
      }
    }
  }
  const Tensor on_device = from_values(angles, {length, features}, device);
  const Tensor cos = on_device.cos();
  // Negative in the first half of the features.
  const Tensor signed_sin = on_device.sin();
  return [=](const Tensor& heads) {
    if (features == 0) {
      return heads;
    }
    const Tensor front = heads.narrow(3, 0, features);
    const Tensor turned = front * cos + front.roll(features / 2, 3) * signed_sin;
    return cat({turned.to(heads.dtype()), heads.narrow(3, features, heads.shape(3) - features)}, 3);
  };
}

Tensor split_heads(const Tensor& input, std::int64_t heads) {
  return input.reshape({input.shape(0), input.shape(1), heads, -1}).transpose(1, 2);
}

Tensor merge_heads(const Tensor& heads) { return heads.transpose(1, 2).flatten(2, 3); }

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, bool causal) {
  return scaled_dot_product_attention(query, key, value, /*attn_mask=*/{}, /*dropout_p=*/0, causal,
                                      kUsualScale);
}

Tensor average_pool(const Tensor& images, std::int64_t window) {
  return avg_pool2d(images, {window, window}, /*stride=*/{window, window}, /*padding=*/{0, 0},
                    /*ceil_mode=*/false, /*count_include_pad=*/true);
}

Tensor mean_squared_error(const Tensor& prediction, const Tensor& target) {
  return mse_loss(prediction.to(DType::f32), target, kMeanReduction);
}

Tensor cross_entropy(const Tensor& logits, const Tensor& labels) {
  return cross_entropy_loss(logits.flatten(0, -2).to(DType::f32), labels.flatten(0, -1),
                            kMeanReduction, kNoIgnoredLabel, /*label_smoothing=*/0);
}

}  // namespace assay::nn
