#include "ops/workarounds/families/products/rnn.hpp"

#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"

struct AssayRnnParamsOpaque {
  std::vector<at::Tensor> params;
  int64_t mode;
};

namespace assay::ops {
namespace {

struct CellKind {
  int64_t mode;  // The ABI's code, which is also cuDNN's.
  int64_t gates;
};

constexpr CellKind kLstm{.mode = 2, .gates = 4};
constexpr CellKind kGru{.mode = 3, .gates = 3};
constexpr int64_t kParamsPerLayer = 4;

/// `t` has `shape`, and the dtype and device of `model`. libtorch's fast paths trust all three.
void check_operand(const Tensor& t, IntArrayRef shape, const Tensor& model, Name name) {
  check_shape(t, shape, name);
  check_same_float(t, model, name);
  check_device(t, model.device(), name);
}

/// `weights` are w_ih, w_hh, b_ih and b_hh.
void check_layer(CellKind kind, TensorList weights, int64_t width, int64_t hidden,
                 const Tensor& model, const std::array<Name, kParamsPerLayer>& names) {
  const int64_t rows = kind.gates * hidden;
  check_operand(weights[0], {rows, width}, model, names[0]);
  check_operand(weights[1], {rows, hidden}, model, names[1]);
  check_operand(weights[2], {rows}, model, names[2]);
  check_operand(weights[3], {rows}, model, names[3]);
}

void check_cell(CellKind kind, const Tensor& input, const Tensor& hx, TensorList weights) {
  check_rank(input, 2, 2, "input");
  check_rank(hx, 2, 2, "hx");
  check_positive(hx.size(1), "the hidden size of hx");
  check_operand(hx, {input.size(0), hx.size(1)}, input, "hx");
  check_layer(kind, weights, input.size(1), hx.size(1), input, {"w_ih", "w_hh", "b_ih", "b_hh"});
}

int64_t input_size(TensorList params) { return params[0].size(1); }
int64_t hidden_size(TensorList params) { return params[1].size(1); }

void check_params(CellKind kind, TensorList params, int64_t num_layers) {
  check_positive(num_layers, "num_layers");
  require(std::ssize(params) == kParamsPerLayer * num_layers, "expected params to hold ",
          kParamsPerLayer * num_layers, " tensors, 4 for each of num_layers, but received ",
          params.size());
  check_dtype(params, kFloats, "params");
  check_rank(params[0], 2, 2, {"params", 0});
  check_rank(params[1], 2, 2, {"params", 1});
  const int64_t hidden = hidden_size(params);
  check_positive(input_size(params), "the input size of params");
  check_positive(hidden, "the hidden size of params");
  for (int64_t first = 0; first < std::ssize(params); first += kParamsPerLayer) {
    const auto name = [&](int64_t offset) { return Name{"params", first + offset}; };
    check_layer(kind, params.slice(first, kParamsPerLayer),
                first == 0 ? input_size(params) : hidden, hidden, params[0],
                {name(0), name(1), name(2), name(3)});
  }
}

void check_sequence(CellKind kind, const Tensor& input, const Tensor& h_0, TensorList params,
                    int64_t num_layers, bool batch_first) {
  check_params(kind, params, num_layers);
  check_rank(input, 3, 3, "input");
  check_positive(input.size(batch_first ? 1 : 0), "the length of input");
  check_operand(input, {input.size(0), input.size(1), input_size(params)}, params[0], "input");
  check_operand(h_0, {num_layers, input.size(batch_first ? 0 : 1), hidden_size(params)}, input,
                "h_0");
}

/// Moving a view would cut it off from its base, and a weight given twice cannot be in two places.
/// Weights that were moved before share a storage, and a second move would spoil a backward pass.
/// libtorch moves a weight through a flat view, which only a contiguous one has.
bool can_move(TensorList params) {
  std::unordered_set<const c10::StorageImpl*> storages;
  return std::ranges::all_of(params, [&](const Tensor& t) {
    return t.is_leaf() && !t.is_view() && t.is_contiguous() &&
           storages.insert(t.storage().unsafeGetStorageImpl()).second;
  });
}

/// Moves the weights into the one buffer that cuDNN wants. Otherwise each call copies them there.
void flatten_weights(CellKind kind, TensorList params, int64_t num_layers, bool batch_first) {
  if (!params[0].is_cuda() || !at::cudnn_is_acceptable(params[0]) || !can_move(params)) {
    return;
  }
  const at::NoGradGuard no_grad;
  at::_cudnn_rnn_flatten_weight(params, kParamsPerLayer, input_size(params), kind.mode,
                                hidden_size(params), /*proj_size=*/0, num_layers, batch_first,
                                /*bidirectional=*/false);
}

/// cuDNN's layers refuse other states and weights. Flattened weights are contiguous, and stay put.
std::vector<Tensor> contiguous_on_cuda(TensorList tensors) {
  std::vector<Tensor> laid_out;
  laid_out.reserve(tensors.size());
  for (const Tensor& t : tensors) {
    laid_out.push_back(t.is_cuda() ? t.contiguous() : t);
  }
  return laid_out;
}

TensorList cached_params(CellKind kind, AssayRnnParams rp, int64_t num_layers) {
  require(rp->mode == kind.mode, "expected rp to have mode ", kind.mode, " but received mode ",
          rp->mode);
  const int64_t layers = std::ssize(rp->params) / kParamsPerLayer;
  require(num_layers == layers, "expected num_layers to be ", layers, ", as in rp, but received ",
          num_layers);
  return rp->params;
}

}  // namespace

Tensor gru_cell(const Tensor& input, const Tensor& hx, const Tensor& w_ih, const Tensor& w_hh,
                const Tensor& b_ih, const Tensor& b_hh) {
  check_cell(kGru, input, hx, {w_ih, w_hh, b_ih, b_hh});
  const auto cell = [](const Tensor& x, TensorList state, TensorList weights) {
    return at::gru_cell(x, state[0], weights[0], weights[1], weights[2], weights[3]);
  };
  return workarounds::widen_recurrence(cell, input, hx, {w_ih, w_hh, b_ih, b_hh});
}

std::tuple<Tensor, Tensor> lstm_cell(const Tensor& input, const Tensor& hx, const Tensor& cx,
                                     const Tensor& w_ih, const Tensor& w_hh, const Tensor& b_ih,
                                     const Tensor& b_hh) {
  check_cell(kLstm, input, hx, {w_ih, w_hh, b_ih, b_hh});
  check_operand(cx, hx.sizes(), input, "cx");
  const auto cell = [](const Tensor& x, TensorList state, TensorList weights) {
    return at::lstm_cell(x, state, weights[0], weights[1], weights[2], weights[3]);
  };
  return workarounds::widen_recurrence(cell, input, {hx, cx}, {w_ih, w_hh, b_ih, b_hh});
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input, const Tensor& h_0, const Tensor& c_0,
                                        TensorList params, int64_t num_layers, bool batch_first,
                                        bool flatten) {
  check_sequence(kLstm, input, h_0, params, num_layers, batch_first);
  check_operand(c_0, h_0.sizes(), input, "c_0");
  if (flatten) {
    flatten_weights(kLstm, params, num_layers, batch_first);
  }
  const auto layers = [&](const Tensor& x, TensorList state, TensorList weights) {
    return at::lstm(x, contiguous_on_cuda(state), contiguous_on_cuda(weights), /*has_biases=*/true,
                    num_layers, /*dropout=*/0,
                    /*train=*/true, /*bidirectional=*/false, batch_first);
  };
  return workarounds::widen_lstm(layers, input, {h_0, c_0}, params);
}

std::tuple<Tensor, Tensor> gru(const Tensor& input, const Tensor& h_0, TensorList params,
                               int64_t num_layers, bool batch_first, bool flatten) {
  check_sequence(kGru, input, h_0, params, num_layers, batch_first);
  if (flatten) {
    flatten_weights(kGru, params, num_layers, batch_first);
  }
  const auto layers = [&](const Tensor& x, TensorList state, TensorList weights) {
    return at::gru(x, contiguous_on_cuda(state)[0], contiguous_on_cuda(weights),
                   /*has_biases=*/true, num_layers, /*dropout=*/0.0,
                   /*train=*/true, /*bidirectional=*/false, batch_first);
  };
  return workarounds::widen_layers(layers, input, h_0, params);
}

std::tuple<Tensor, Tensor, Tensor> lstm_cached(const Tensor& input, const Tensor& h_0,
                                               const Tensor& c_0, AssayRnnParams rp,
                                               int64_t num_layers, bool batch_first) {
  return ops::lstm(input, h_0, c_0, cached_params(kLstm, rp, num_layers), num_layers, batch_first,
                   /*flatten=*/false);
}

std::tuple<Tensor, Tensor> gru_cached(const Tensor& input, const Tensor& h_0, AssayRnnParams rp,
                                      int64_t num_layers, bool batch_first) {
  return ops::gru(input, h_0, cached_params(kGru, rp, num_layers), num_layers, batch_first,
                  /*flatten=*/false);
}

AssayRnnParams rnn_params_create(TensorList params, int64_t mode, int64_t num_layers,
                                 bool batch_first, bool flatten) {
  require(mode == kLstm.mode || mode == kGru.mode,
          "expected mode to be 2 (LSTM) or 3 (GRU) but received ", mode);
  const CellKind kind = mode == kLstm.mode ? kLstm : kGru;
  check_params(kind, params, num_layers);
  if (flatten) {
    flatten_weights(kind, params, num_layers, batch_first);
  }
  return new AssayRnnParamsOpaque{params.vec(), mode};
}

void rnn_params_free(AssayRnnParams rp) { delete rp; }

}  // namespace assay::ops
