#include "harness/process/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "harness/process/uninterrupted.hpp"

namespace assay::harness {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<bool> signalled = false;
std::atomic<Clock::time_point> last_moment = Clock::time_point::max();

}  // namespace

void catch_interrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

void interrupt_at(Clock::time_point deadline) { last_moment = deadline; }

bool interrupted() {
  return Uninterrupted::count == 0 && (signalled || Clock::now() >= last_moment.load());
}

bool interrupted_by_signal() { return signalled; }

}  // namespace assay::harness
