#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "harness/support/append.hpp"
#include "property/draw/patterns.hpp"

namespace assay::property {
namespace {

constexpr std::int64_t kLstmGates = 4;
constexpr std::int64_t kGruGates = 3;
constexpr Axis kSequences{.reduced = Reduced::in_backward, .batch = true};
constexpr Axis kWidth{.min = 1, .reduced = Reduced::always};

Axis hidden_axis(const Draw& draw) {
  // The weights grow with its square, and the gates multiply every long axis.
  if (draw.in(Regime::long_)) {
    return {.min = 1, .max = 2, .cap = 2};
  }
  return {.min = 1, .max = draw.tiny() ? 2 : 3, .cap = 67, .aimed_cap = kCostlyAxis, .apart = true};
}

/// w_ih, w_hh, b_ih and b_hh.
Operands layer(Draw& draw, std::int64_t gates, std::int64_t width, std::int64_t hidden) {
  const std::int64_t rows = gates * hidden;
  // Larger weights saturate the gates, which hides what lies behind them.
  const auto terms = static_cast<double>(width + hidden);
  // The terms of a long sum all have one sign.
  const double fitting =
      draw.in(Regime::long_) ? std::max(4 / terms, 0x1p-13) : 2 / std::sqrt(terms);
  const double largest = draw.aimed() || terms > 16 ? std::min(1.0, fitting) : 1;
  const Domain weights = between(-largest, largest);
  return {draw.tensor({rows, width}, weights), draw.tensor({rows, hidden}, weights),
          draw.tensor({rows}), draw.tensor({rows})};
}

Generator cell(std::int64_t gates) {
  return [gates](Draw& draw) {
    const auto [batch, width, hidden] = draw.sizes({kSequences, kWidth, hidden_axis(draw)});
    Arguments args = {{"input", draw.tensor({batch, width})}, {"hx", draw.tensor({batch, hidden})}};
    if (gates == kLstmGates) {
      args["cx"] = draw.tensor({batch, hidden});
    }
    const Operands weights = layer(draw, gates, width, hidden);
    args.insert(
        {{"w_ih", weights[0]}, {"w_hh", weights[1]}, {"b_ih", weights[2]}, {"b_hh", weights[3]}});
    return args;
  };
}

/// `list` is the name of the argument that holds the weights.
Generator sequence(std::int64_t gates, std::string list) {
  return [gates, list = std::move(list)](Draw& draw) {
    const auto [length, batch, width, hidden] =
        draw.sizes({{.min = 1, .max = 4, .cap = 17, .aimed_cap = kCostlyAxis},
                    kSequences,
                    kWidth,
                    hidden_axis(draw)});
    const std::int64_t layers = draw.in(Regime::long_) ? 1 : draw.size(1, length > 4 ? 2 : 3);
    const std::int64_t batch_first = draw.integer(0, 1);
    const Shape input =
        batch_first != 0 ? Shape{batch, length, width} : Shape{length, batch, width};
    Arguments args = {{"input", draw.tensor(input)},
                      {"h_0", draw.tensor({layers, batch, hidden})},
                      {"num_layers", layers},
                      {"batch_first", batch_first}};
    if (gates == kLstmGates) {
      args["c_0"] = draw.tensor({layers, batch, hidden});
    }
    Operands params;
    for (std::int64_t index = 0; index < layers; ++index) {
      append(params, layer(draw, gates, index == 0 ? width : hidden, hidden));
    }
    args[list] = std::move(params);
    return with_scalars(draw, std::move(args));
  };
}

}  // namespace

Generators rnn_generators() {
  return {{"gru_cell", cell(kGruGates)},
          {"lstm_cell", cell(kLstmGates)},
          {"gru", sequence(kGruGates, "params")},
          {"gru_cached", sequence(kGruGates, "rp")},
          {"lstm", sequence(kLstmGates, "params")},
          {"lstm_cached", sequence(kLstmGates, "rp")}};
}

}  // namespace assay::property
