#include "perf/timing/process_cost.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <system_error>
#include <thread>

#include "harness/process/channel.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/support/error.hpp"
#include "perf/timing/process_status.hpp"

namespace assay::perf {
namespace {

using namespace harness;

constexpr std::chrono::milliseconds kTimeBetweenReadings{10};

pid_t start(std::vector<std::string>& arguments, const std::filesystem::path& log) {
  std::vector<char*> words(arguments.size() + 1, nullptr);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  pid_t pid = 0;
  const int error = posix_spawn(&pid, words.front(), &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw Error("cannot start {}: {}", arguments.front(), std::generic_category().message(error));
  }
  return pid;
}

std::int64_t peak_bytes_with_descendants(pid_t pid) {
  std::int64_t total = status_bytes(std::to_string(pid), "VmHWM:");
  // A process may end at any moment, and its folder with it.
  std::error_code gone;
  std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", pid), gone);
  for (; thread != std::filesystem::directory_iterator(); thread.increment(gone)) {
    std::ifstream children(thread->path() / "children");
    for (pid_t child = 0; children >> child;) {
      total += peak_bytes_with_descendants(child);
    }
  }
  return total;
}

double seconds_of(timeval time) {
  return Seconds(std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec))
      .count();
}

}  // namespace

ProcessCost run_process(std::vector<std::string> arguments, const std::filesystem::path& log) {
  const Clock::time_point started = Clock::now();
  const pid_t pid = start(arguments, log);
  ProcessCost cost;
  int status = 0;
  rusage usage{};
  pid_t ended = 0;
  while ((ended = wait4(pid, &status, WNOHANG, &usage)) == 0) {
    if (interrupted()) {
      kill(pid, SIGTERM);
      waitpid(pid, nullptr, 0);
      throw Interrupted();
    }
    cost.peak_bytes = std::max(cost.peak_bytes, peak_bytes_with_descendants(pid));
    std::this_thread::sleep_for(kTimeBetweenReadings);
  }
  if (interrupted()) {
    throw Interrupted();
  }
  cost.succeeded = ended == pid && WIFEXITED(status) && WEXITSTATUS(status) == 0;
  cost.seconds = Seconds(Clock::now() - started).count();
  cost.cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
  return cost;
}

}  // namespace assay::perf
