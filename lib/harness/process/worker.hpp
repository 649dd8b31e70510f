#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/process/channel.hpp"

namespace assay::harness {

struct Command {
  std::vector<std::string> arguments;
  /// "NAME=value" entries that take precedence over the driver's own environment.
  std::vector<std::string> environment;
};

/// The entry of an environment with which Python looks in these folders first.
std::string python_path(std::vector<std::string> folders);

/// A request cost the worker its life.
struct WorkerLost : std::runtime_error {
  WorkerLost(const std::string& message, bool hung) : std::runtime_error(message), hung(hung) {}

  bool hung;
};

/// A long-lived process that answers requests on its standard input and output. It starts at the
/// first request, and again at the one after a crash or a hang.
class Worker {
 public:
  Worker(Command command, Seconds timeout);
  ~Worker();

  /// The reply to {"do": "describe"}, the first request. Throws an Error if it cannot start.
  const Json& description();

  /// Throws WorkerLost.
  Json ask(const Json& request);

  /// Ends the process, so that the next request goes to a fresh one.
  void retire();

 private:
  class Process;

  void ensure_started();
  Json exchange(const Json& request, Seconds timeout);

  Command command_;
  Seconds timeout_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<Json> description_;
};

}  // namespace assay::harness
