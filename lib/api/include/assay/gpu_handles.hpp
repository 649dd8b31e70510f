#pragma once

/// Owners of CUDA streams, events and graphs. Copies share one handle, and a default-constructed
/// object holds nothing. assay/gpu.hpp defines the methods and the guards.

#include <assay/tensor.hpp>

namespace assay::inline ASSAY_API_MODE {

class Event;

/// A queue of work on one device.
class Stream : public Shared<AssayStream, &Api::gpu_stream_delete> {
 public:
  enum class Priority { normal, high };

  using Shared::Shared;

  /// One of a pool of 32 for each priority, so two of these may be the same stream.
  static Stream create(int device_index, Priority priority = Priority::normal);
  /// The stream that this thread's ops on that device go to.
  static Stream current(int device_index);

  int device_index() const;
  bool is_idle() const;
  /// Blocks the host until the stream is idle.
  void synchronize() const;
  /// Later work on this stream waits for the event. The host does not.
  void wait(const Event& event) const;
  /// Later work on this stream waits for what `other` holds now.
  void wait(const Stream& other) const;
};

/// A point in a stream's work.
class Event : public Shared<AssayEvent, &Api::gpu_event_delete> {
 public:
  enum class Timing { on, off };

  using Shared::Shared;

  static Event create(Timing timing = Timing::off);

  /// On the current stream of the current device.
  void record() const;
  void record(const Stream& stream) const;
  /// Also if it was never recorded.
  bool is_complete() const;
  /// Blocks the host until the event is complete.
  void synchronize() const;
  /// Both events must have timing, and be complete.
  float milliseconds_since(const Event& start) const;
};

/// The memory of graphs. Graphs that share a pool must be replayed in the order of their capture.
/// The default asks for a pool that belongs to one graph.
struct GraphPool {
  std::uint64_t hi = 0;
  std::uint64_t lo = 0;

  /// A new pool to share. It ends with the last graph that uses it.
  static GraphPool create();

  bool operator==(const GraphPool&) const = default;
};

/// Whose calls that cannot be captured are errors during a capture.
enum class CaptureMode { every_thread, this_thread, relaxed };

/// Captured work, which a replay runs again on the same memory.
class Graph : public Shared<AssayGraph, &Api::gpu_graph_delete> {
 public:
  using Shared::Shared;

  /// An empty graph, for a Capture.
  static Graph create();
  /// Captures what `work` queues on the current device. That work does not run until a replay.
  template <std::invocable Work>
  static Graph capture(Work&& work, GraphPool pool = {},
                       CaptureMode mode = CaptureMode::every_thread);

  /// On the current stream, without waiting.
  void replay() const;
  /// Makes the graph empty, and abandons a capture that is under way.
  void reset() const;
  GraphPool pool() const;
};

}  // namespace assay::inline ASSAY_API_MODE
