#include "perf/workloads/meters.hpp"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <assay/assay.hpp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>
#include <limits>

#include "perf/timing/process_status.hpp"

#ifdef ASSAY_WITH_CALLGRIND
#include <valgrind/callgrind.h>
#endif

namespace assay::perf {
namespace {

using harness::Tensors;

bool is_on_cuda(const Tensors& tensors) {
  return tensors.device().type == harness::DeviceType::cuda;
}

double read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

/// The time that this thread has spent ready to run while other processes had the cores.
double seconds_in_queue() {
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> waiting;
  return 1e-9 * static_cast<double>(waiting);
}

Duration time_by_clocks(const std::function<void()>& work) {
  const double queue_start = seconds_in_queue();
  const double thread_start = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const double cpu_start = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  const double start = read_clock(CLOCK_MONOTONIC);
  work();
  const double wall = read_clock(CLOCK_MONOTONIC) - start;
  const double cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_start;
  const double thread = read_clock(CLOCK_THREAD_CPUTIME_ID) - thread_start;
  // The queue may have been met just outside the work, which the thread's own time then shows.
  return {std::min(wall, std::max(wall - (seconds_in_queue() - queue_start), thread)), cpu};
}

double fastest_of(int times, const std::function<void()>& work) {
  double fastest = std::numeric_limits<double>::infinity();
  for (int time = 0; time < times; ++time) {
    const double start = read_clock(CLOCK_MONOTONIC);
    work();
    fastest = std::min(fastest, read_clock(CLOCK_MONOTONIC) - start);
  }
  return fastest;
}

double seconds_by_events(const std::function<void()>& work) {
  const Event start = Event::create(Event::Timing::on);
  const Event end = Event::create(Event::Timing::on);
  start.record();
  work();
  end.record();
  end.synchronize();
  return 1e-3 * end.milliseconds_since(start);
}

void wait_for_device(const Tensors& tensors) {
  const harness::Device device = tensors.device();
  if (is_on_cuda(tensors)) {
    cuda_synchronize(device.index);
  } else if (device.type != harness::DeviceType::cpu) {
    tensors.library().call(&Api::device_synchronize, static_cast<int>(device.type), device.index);
  }
}

/// Without the libraries' code, which a process maps in as it first needs it.
double bytes_of_data(std::string_view label) {
  return static_cast<double>(status_bytes("self", label) - status_bytes("self", "RssFile:"));
}

}  // namespace

Duration time_work(const Tensors& tensors, const std::function<void()>& work) {
  wait_for_device(tensors);
  if (!is_on_cuda(tensors)) {
    return time_by_clocks([&] {
      work();
      wait_for_device(tensors);
    });
  }
  double seconds = 0;
  const Duration on_host = time_by_clocks([&] { seconds = seconds_by_events(work); });
  return {seconds, on_host.cpu_seconds};
}

double time_core_control() {
  constexpr int kNumbers = 200;
  return fastest_of(3, [] {
    std::array<char, 32> text{};
    double number = 1;
    for (int index = 0; index < kNumbers; ++index) {
      std::snprintf(text.data(), text.size(), "%.17g", number * 1.0001);
      number = std::strtod(text.data(), nullptr);
    }
  });
}

MemoryControl::MemoryControl(bool past_the_caches)
    : buffer_(past_the_caches ? 128 << 20 : 3 << 20, 1), tries_(past_the_caches ? 2 : 5) {}

double MemoryControl::time() {
  const std::size_t half = buffer_.size() / 2;
  return fastest_of(tries_, [&] { std::memcpy(buffer_.data() + half, buffer_.data(), half); });
}

PeakMemory::PeakMemory(const Tensors& tensors) : tensors_(&tensors) {
  if (is_on_cuda(tensors)) {
    cuda_reset_peak_stats(tensors.device().index);
    at_start_ = static_cast<double>(cuda_active_bytes(tensors.device().index));
    return;
  }
  // Memory that an earlier workload freed must not serve this one unseen.
  ::malloc_trim(0);
  constexpr char kResetPeak = '5';
  std::ofstream("/proc/self/clear_refs") << kResetPeak;
  at_start_ = bytes_of_data("VmRSS:");
}

double PeakMemory::bytes() const {
  const double peak = is_on_cuda(*tensors_)
                          ? static_cast<double>(cuda_peak_active_bytes(tensors_->device().index))
                          : bytes_of_data("VmHWM:");
  return peak - at_start_;
}

#ifdef ASSAY_WITH_CALLGRIND

void count_instructions(const std::function<void()>& work) {
  CALLGRIND_START_INSTRUMENTATION;
  // The first time pays for lazy binding and for caches that fill.
  work();
  CALLGRIND_ZERO_STATS;
  work();
  CALLGRIND_DUMP_STATS;
}

#else

void count_instructions(const std::function<void()>& /*work*/) {
  throw harness::Refusal("skipped: Assay was built without valgrind/callgrind.h");
}

#endif

}  // namespace assay::perf
