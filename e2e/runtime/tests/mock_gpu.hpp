#pragma once

#include <assay/api.hpp>

namespace assay::property::runtime {

enum class Fault {
  none,
  /// No fault, but no race can show: every call runs before it returns.
  synchronous,
  synchronize_changes_device,
  replay_runs_nothing,
  capture_runs_work,
  replay_repeats_random,
  pool_ignored,
  failure_restores_default_stream,
  failure_breaks_random,
  failure_leaks_pool,
  wait_ignored,
  untimed_event_measures,
  record_stream_ignored,
  pinned_source_reused,
  memory_leaks,
  out_of_memory_unnamed,
  flatten_ignored,
  mask_ignored,
};

/// The op library on the CPU, dressed as two GPUs. Queued work runs as late as the rules allow, so
/// a missing wait always shows. Each call starts afresh.
Api mock_gpu(Fault fault);

}  // namespace assay::property::runtime
