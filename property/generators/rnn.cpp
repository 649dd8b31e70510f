#include "property/patterns.hpp"

namespace assay::property {
namespace {

constexpr std::int64_t kLstmGates = 4;

Arguments lstm_cell(Draw& draw) {
  const auto [batch, width, hidden] =
      draw.sizes({{.reduced = Reduced::in_backward, .batch = true},
                  {.min = 1, .reduced = Reduced::always},
                  {.min = 1, .max = draw.tiny() ? 2 : 3, .cap = 67}});
  const std::int64_t gates = kLstmGates * hidden;
  // Larger weights saturate the gates, which hides what lies behind them.
  const Domain weights = between(-1, 1);
  return {{"input", draw.tensor({batch, width})},
          {"hx", draw.tensor({batch, hidden})},
          {"cx", draw.tensor({batch, hidden})},
          {"w_ih", draw.tensor({gates, width}, weights)},
          {"w_hh", draw.tensor({gates, hidden}, weights)},
          {"b_ih", draw.tensor({gates})},
          {"b_hh", draw.tensor({gates})}};
}

}  // namespace

void add_rnn_family(Registry& ops) {
  ops.add("lstm_cell", kExtreme | kLong | kSeveralOutputs, lstm_cell);
}

}  // namespace assay::property
