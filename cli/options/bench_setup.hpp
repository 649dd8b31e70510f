#pragma once

#include "cli/commands/bench.hpp"
#include "cli/installation.hpp"
#include "perf/benchmarks/selection.hpp"
#include "perf/timing/timed_subject.hpp"

// What the flags mean to the benchmarks, for `assay bench` and the nightly run.
namespace assay::cli {

inline perf::Selection selection_of(const BenchFlags& flags) {
  const SubjectFlags& subject = flags.subject;
  // The suite's own speed is only stated for the plain run on the CPU.
  const bool is_plain = subject.as_text().empty() && flags.against.empty();
  return {.files = flags.files,
          .filter = flags.filter,
          .cases_folder = installation::cases_folder(),
          .device = parse_device(subject.device),
          .assay_program = is_plain ? installation::program() : ""};
}

inline perf::TimedSubjectOptions timing_options(const BenchFlags& flags) {
  return {.workers = flags.subject.job_options(),
          .cudnn_autotune = flags.cudnn_autotune,
          .with_peers = !flags.no_peers,
          .aten_peer = flags.subject.is_op_library() ? installation::aten_peer() : "",
          .pytorch_peer = installation::python_module("assay_peer", {}),
          .peers_folder = installation::peers_folder()};
}

}  // namespace assay::cli
