#pragma once

/// Streams, events and graphs.
///
///     const assay::Graph graph = assay::Graph::capture([&] { y = x.matmul(w).relu(); });
///     x.copy_(next_batch);
///     graph.replay();  // y now holds the result for next_batch

#include <array>
#include <assay/functions.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace assay::inline ASSAY_API_MODE {

/// Whether the call failed for want of memory, on the host or a device. Later calls can succeed.
inline bool is_out_of_memory(const Error& error) {
  return std::string_view(error.what()).find("out of memory") != std::string_view::npos;
}

inline std::string cuda_device_name(int device_index) {
  std::array<char, 256> name{};
  detail::call<&Api::cuda_device_name>("cuda_device_name", device_index, name.data(),
                                       static_cast<int>(name.size()));
  return name.data();
}

namespace detail {

/// For destructors. These calls fail only on a lost device, which the next call reports.
template <class Action>
void ignoring_errors(const Action& action) noexcept {
  try {
    action();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace detail

/// Makes a device current until the end of the scope.
class DeviceGuard {
 public:
  [[nodiscard]] explicit DeviceGuard(int device_index) : previous_(get_current_device()) {
    set_current_device(device_index);
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() {
    detail::ignoring_errors([&] { set_current_device(previous_); });
  }

 private:
  int previous_;
};

/// Makes a stream and its device current until the end of the scope, then the previous ones.
/// It orders nothing: see Stream::wait and Tensor::record_stream.
class StreamGuard {
 public:
  [[nodiscard]] explicit StreamGuard(const Stream& stream)
      : StreamGuard(stream, stream.device_index()) {}
  /// For a library that cannot tell a stream's device.
  [[nodiscard]] StreamGuard(const Stream& stream, int device_index)
      : device_(device_index), previous_(Stream::current(device_index)) {
    gpu_stream_set_current(stream);
  }
  StreamGuard(const StreamGuard&) = delete;
  StreamGuard& operator=(const StreamGuard&) = delete;
  ~StreamGuard() {
    detail::ignoring_errors([&] { gpu_stream_set_current(previous_); });
  }

 private:
  DeviceGuard device_;
  Stream previous_;
};

/// Captures into an empty graph until `finish`. Leaving the scope sooner abandons the capture.
class Capture {
 public:
  [[nodiscard]] explicit Capture(Graph graph, GraphPool pool = {},
                                 CaptureMode mode = CaptureMode::every_thread)
      : graph_(std::move(graph)) {
    gpu_graph_capture_begin(graph_, pool.hi, pool.lo, static_cast<int>(mode));
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() {
    if (graph_.defined()) {
      detail::ignoring_errors([&] { gpu_graph_capture_end(graph_); });
      detail::ignoring_errors([&] { graph_.reset(); });
    }
  }

  void finish() { gpu_graph_capture_end(std::exchange(graph_, {})); }

 private:
  Graph graph_;
};

inline Stream Stream::create(int device_index, Priority priority) {
  return gpu_stream_new(device_index, priority == Priority::high);
}
inline Stream Stream::current(int device_index) { return gpu_stream_get_current(device_index); }
inline int Stream::device_index() const { return gpu_stream_device_index(*this); }
inline bool Stream::is_idle() const { return gpu_stream_query(*this); }
inline void Stream::synchronize() const { gpu_stream_synchronize(*this); }
inline void Stream::wait(const Event& event) const { gpu_stream_wait_event(*this, event); }
inline void Stream::wait(const Stream& other) const {
  const Event event = Event::create();
  event.record(other);
  wait(event);
}

inline Event Event::create(Timing timing) { return gpu_event_new(static_cast<int>(timing)); }
inline void Event::record() const { gpu_event_record(*this); }
inline void Event::record(const Stream& stream) const { gpu_event_record_on_stream(*this, stream); }
inline bool Event::is_complete() const { return gpu_event_query(*this); }
inline void Event::synchronize() const { gpu_event_synchronize(*this); }
inline float Event::milliseconds_since(const Event& start) const {
  return gpu_event_elapsed_time(start, *this);
}

inline GraphPool GraphPool::create() {
  GraphPool pool;
  detail::call_direct<&Api::gpu_graph_pool_handle>("gpu_graph_pool_handle", &pool.hi, &pool.lo);
  return pool;
}

inline Graph Graph::create() { return gpu_graph_new(); }

template <std::invocable Work>
Graph Graph::capture(Work&& work, GraphPool pool, CaptureMode mode) {
  Graph graph = create();
  Capture capture(graph, pool, mode);
  std::forward<Work>(work)();
  capture.finish();
  return graph;
}

inline void Graph::replay() const { gpu_graph_replay(*this); }
inline void Graph::reset() const { gpu_graph_reset(*this); }
inline GraphPool Graph::pool() const {
  GraphPool pool;
  detail::call_direct<&Api::gpu_graph_pool>("gpu_graph_pool", handle(), &pool.hi, &pool.lo);
  return pool;
}

}  // namespace assay::inline ASSAY_API_MODE
