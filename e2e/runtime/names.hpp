#pragma once

#include <array>
#include <string_view>

namespace assay::property::runtime {

struct ProbeName {
  /// What --op selects.
  std::string_view topic;
  std::string_view check;
};

/// The driver asks for a probe by its check's name. docs/gpu.md says what each one proves.
inline constexpr std::array<ProbeName, 14> kProbeNames = {{
    {"cuda_device", "description"},
    {"cuda_graph", "replay"},
    {"cuda_graph", "training_step"},
    {"cuda_graph", "random_replay"},
    {"cuda_graph", "shared_pool"},
    {"cuda_graph", "failed_capture"},
    {"cuda_stream", "event_order"},
    {"cuda_stream", "event_timing"},
    {"cuda_stream", "record_stream"},
    {"cuda_memory", "pinned_copies"},
    {"cuda_memory", "baseline"},
    {"cuda_memory", "out_of_memory"},
    {"cuda_attention", "constant_mask"},
    {"cudnn_rnn", "flattened_weights"},
}};

}  // namespace assay::property::runtime
