#include "harness/process/worker.hpp"

#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "harness/support/error.hpp"
#include "harness/support/plain_text.hpp"

namespace assay::harness {
namespace {

// Loading libtorch from a cold disk can take far longer than any case.
constexpr Seconds kStartTimeout{180};
constexpr int kSendBuffer = 1 << 20;

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> with_inherited(std::vector<std::string> environment) {
  for (char* const* inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry = *inherited;
    const std::string_view name = entry.substr(0, entry.find('=') + 1);
    const auto sets_name = [&](const std::string& own) { return own.starts_with(name); };
    if (std::ranges::none_of(environment, sets_name)) {
      environment.emplace_back(entry);
    }
  }
  return environment;
}

pid_t spawn(Command command, int socket, int log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, log, STDERR_FILENO);
  // In a process group of its own, a worker does not mistake Ctrl-C for its own crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  pid_t pid = 0;
  std::vector<std::string> environment = with_inherited(command.environment);
  const int error =
      posix_spawnp(&pid, command.arguments.front().c_str(), &files, &attributes,
                   c_strings(command.arguments).data(), c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw Error("cannot start {}: {}", command.arguments.front(),
                std::generic_category().message(error));
  }
  return pid;
}

int checked(int result, const char* call) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), call);
  }
  return result;
}

}  // namespace

std::string python_path(std::vector<std::string> folders) {
  const char* inherited = std::getenv("PYTHONPATH");
  folders.emplace_back(inherited == nullptr ? "" : inherited);
  // Python would take an empty entry for the current folder.
  std::erase(folders, "");
  return fmt::format("PYTHONPATH={}", fmt::join(folders, ":"));
}

class Worker::Process {
 public:
  explicit Process(const Command& command)
      : log_(checked(memfd_create("worker-log", MFD_CLOEXEC), "memfd_create")) {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    // A large tensor then passes in a few turns. The system may grant less.
    for (const int end : ends) {
      setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kSendBuffer, sizeof(kSendBuffer));
    }
    channel_ = std::make_unique<Channel>(ends[0]);
    const Channel childs_end(ends[1]);
    pid_ = spawn(command, ends[1], log_);
  }

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  ~Process() {
    end();
    close(log_);
  }

  Channel& channel() { return *channel_; }

  /// Ends the process, and says how it ended and what its log holds.
  std::string cause_of_death() {
    const int status = end();
    const std::string cause = WIFSIGNALED(status)
                                  ? std::string(sigdescr_np(WTERMSIG(status)))
                                  : fmt::format("exit status {}", WEXITSTATUS(status));
    constexpr off_t kLongestExcerpt = 1500;
    std::string excerpt(std::min(log_size(), kLongestExcerpt), '\0');
    excerpt.resize(std::max<ssize_t>(pread(log_, excerpt.data(), excerpt.size(), 0), 0));
    excerpt.erase(excerpt.find_last_not_of('\n') + 1);
    return excerpt.empty() ? cause : fmt::format("{}: {}", cause, bounded(excerpt));
  }

  /// The log is in memory, which a talkative library would fill over a long run.
  void clear_log() const {
    if (log_size() > 0) {
      checked(ftruncate(log_, 0), "ftruncate");
      lseek(log_, 0, SEEK_SET);
    }
  }

 private:
  [[nodiscard]] off_t log_size() const { return lseek(log_, 0, SEEK_CUR); }

  int end() {
    int status = 0;
    if (pid_ != 0) {
      // One that is already exiting keeps its own status.
      kill(-pid_, SIGKILL);
      waitpid(std::exchange(pid_, 0), &status, 0);
    }
    return status;
  }

  int log_;
  std::unique_ptr<Channel> channel_;
  pid_t pid_ = 0;
};

Worker::Worker(Command command, Seconds timeout)
    : command_(std::move(command)), timeout_(timeout) {}

Worker::~Worker() = default;

const Json& Worker::description() {
  if (!description_) {
    ensure_started();
  }
  return *description_;
}

Json Worker::ask(const Json& request) {
  ensure_started();
  return exchange(request, timeout_);
}

void Worker::retire() { process_.reset(); }

void Worker::ensure_started() {
  if (process_) {
    return;
  }
  process_ = std::make_unique<Process>(command_);
  Json reply;
  try {
    reply = exchange({{"do", "describe"}}, kStartTimeout);
  } catch (const WorkerLost& lost) {
    throw Error("{} did not start: {}", fmt::join(command_.arguments, " "), lost.what());
  }
  if (reply.contains("error")) {
    process_.reset();
    throw Error("{}", reply["error"].get<std::string>());
  }
  description_ = std::make_unique<Json>(std::move(reply));
}

Json Worker::exchange(const Json& request, Seconds timeout) {
  const auto deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(timeout);
  // Only a completed exchange puts the process back: any other leaves it in an unknown state.
  std::unique_ptr<Process> process = std::move(process_);
  if (description_) {
    process->clear_log();
  }
  try {
    process->channel().send(request, deadline);
    Json reply = process->channel().receive(deadline);
    process_ = std::move(process);
    bound_texts(reply);
    return reply;
  } catch (const Channel::Closed&) {
    throw WorkerLost(process->cause_of_death(), /*hung=*/false);
  } catch (const Channel::TimedOut&) {
    throw WorkerLost(fmt::format("no answer within {} s", timeout.count()), /*hung=*/true);
  }
}

}  // namespace assay::harness
