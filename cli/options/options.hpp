#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "harness/run/jobs.hpp"
#include "harness/run/session.hpp"

namespace assay::cli {

using namespace harness;

enum class Exit : std::uint8_t { held = 0, failed = 1, could_not_run = 2 };

inline const std::vector<std::string> kAttentionBackEnds = {"math", "flash", "efficient", "cudnn"};
inline const std::vector<std::string> kFrameworks = {"torch", "torch.compile", "jax", "mlx",
                                                     "tinygrad"};

/// Which library is judged, and how it is run.
struct SubjectFlags {
  /// A C library, a framework or its adapter; or else the command of a worker. With neither, the
  /// subject is Assay's op library.
  std::string library;
  std::string worker;
  /// Modules that a framework's worker imports first.
  std::vector<std::string> imports;
  std::string prefix = "assay_";
  /// The subject's settings file. Empty: none.
  std::string settings;
  std::string device = "cpu";
  /// Empty: Assay's simulated accelerator, if the device is `sim`.
  std::string plugin;
  bool raw = false;
  bool tf32 = false;
  bool deterministic = false;
  std::string attention;
  double timeout_seconds = 60;
  /// Empty: Assay's own known findings.
  std::vector<std::string> known;

  [[nodiscard]] bool is_op_library() const { return library.empty() && worker.empty(); }
  /// Whether a Python adapter runs it.
  [[nodiscard]] bool is_framework() const;
  /// Throws where none is named and the build has no op library.
  void require_subject() const;
  [[nodiscard]] JobOptions job_options() const;
  /// The known findings that apply to this subject.
  [[nodiscard]] std::vector<KnownFinding> known_findings(WorkerSubject& subject) const;
  /// The recorded faults that this subject may have inherited.
  [[nodiscard]] std::vector<KnownFinding> inherited_faults(WorkerSubject& subject) const;
  /// Those about the subject or what it uses. If `pinned`, they come with their cases.
  [[nodiscard]] std::vector<KnownFinding> recorded_faults(WorkerSubject& subject,
                                                          bool pinned) const;
  /// These flags as `assay replay` takes them, each followed by a space.
  [[nodiscard]] std::string as_text() const;
};

/// Which ops a command is about.
struct OpFlags {
  /// Globs over op names. Empty: all.
  std::vector<std::string> globs;
  std::vector<std::string> families;
  /// "I/N".
  std::string shard;

  /// Chooses among the ops, in the table's order, and `others`. Throws if a glob or family
  /// matches none.
  [[nodiscard]] std::vector<Topic> select(const std::vector<Topic>& others = {}) const;
};

std::vector<const Signature*> ops_among(const std::vector<Topic>& topics);

/// The number of cores that this process may use.
int default_jobs();

}  // namespace assay::cli
