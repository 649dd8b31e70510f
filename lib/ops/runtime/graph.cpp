#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <map>
#include <mutex>
#include <thread>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/gpu/backend.hpp"
#include "ops/gpu/require.hpp"

namespace assay::ops {
namespace {

void make_wait(c10::Stream waiting, c10::Stream awaited) {
  c10::Event event(at::kCUDA);
  event.record(awaited);
  event.block(waiting);
}

}  // namespace

/// The use of a device's one capture stream. Graphs that share a pool reuse each other's memory
/// only if they were captured on one stream, and libtorch's generator allows one capture at a time.
class CaptureStreamLease {
 public:
  explicit CaptureStreamLease(Device device) {
    const std::scoped_lock lock(mutex);
    static std::map<at::DeviceIndex, Slot> slots;
    slot_ = &slots[device.index()];
    require(!slot_->taken, "expected no capture to be under way on ", device, " but one is");
    if (!slot_->stream) {
      slot_->stream = gpu::new_private_stream(device);
    }
    slot_->taken = true;
  }
  CaptureStreamLease(const CaptureStreamLease&) = delete;
  CaptureStreamLease& operator=(const CaptureStreamLease&) = delete;
  ~CaptureStreamLease() {
    const std::scoped_lock lock(mutex);
    slot_->taken = false;
  }

  c10::Stream stream() const { return *slot_->stream; }

 private:
  struct Slot {
    std::optional<c10::Stream> stream;
    bool taken = false;
  };

  static inline std::mutex mutex;
  Slot* slot_;
};

/// Lasts from the start of a capture to its end, and then restores the stream and the device.
struct ActiveCapture {
  explicit ActiveCapture(Device device) : lease(device), guard(lease.stream()) {}

  CaptureStreamLease lease;
  c10::StreamGuard guard;
  std::thread::id thread = std::this_thread::get_id();
};

}  // namespace assay::ops

struct AssayGraphOpaque {
  /// Also after a failed capture, whose memory pool it keeps alive.
  std::unique_ptr<assay::ops::gpu::Recording> recording;
  std::unique_ptr<assay::ops::ActiveCapture> capture;
  bool is_captured = false;
};

namespace assay::ops {
namespace {

void check_captured(AssayGraph g) {
  require(g->is_captured, "expected g to hold a finished capture but ",
          g->capture ? "its capture is still under way" : "it is empty");
}

void check_capturing_thread(AssayGraph g) {
  require(g->capture->thread == std::this_thread::get_id(),
          "expected the capture to be ended by the thread that began it");
}

}  // namespace

AssayGraph gpu_graph_new() {
  gpu::require_gpu();
  return new AssayGraphOpaque;
}

void gpu_graph_capture_begin(AssayGraph g, uint64_t pool_hi, uint64_t pool_lo, int64_t mode) {
  check_between(mode, 0, 2, "mode");
  require(pool_hi == 0 || pool_lo == 0, "expected (0, 0) or the id of a pool but received (",
          pool_hi, ", ", pool_lo, ")");
  require(!g->capture, "expected g to be empty but its capture is under way");
  require(!g->is_captured, "expected g to be empty but it holds a capture; reset it first");

  auto capture = std::make_unique<ActiveCapture>(gpu::current_device());
  make_wait(capture->lease.stream(), capture->guard.original_stream());
  auto recording = gpu::new_recording();
  recording->begin({pool_hi, pool_lo}, static_cast<gpu::CaptureMode>(mode));
  g->recording = std::move(recording);
  g->capture = std::move(capture);
}

void gpu_graph_capture_end(AssayGraph g) {
  require(g->capture != nullptr, "expected g to be capturing but no capture is under way");
  check_capturing_thread(g);
  const std::unique_ptr<ActiveCapture> capture = std::move(g->capture);
  // The caller may have changed the stream or the device since.
  const c10::StreamGuard guard(capture->lease.stream());
  g->recording->end();
  // Before it captures, libtorch queues writes to the random state that replays write too.
  make_wait(capture->guard.original_stream(), capture->lease.stream());
  g->is_captured = true;
}

void gpu_graph_replay(AssayGraph g) {
  check_captured(g);
  g->recording->replay();
}

void gpu_graph_reset(AssayGraph g) {
  if (g->capture) {
    check_capturing_thread(g);
    try {
      gpu_graph_capture_end(g);
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the capture is not wanted.
    }
  }
  g->is_captured = false;
  g->recording.reset();
}

void gpu_graph_delete(AssayGraph g) {
  if (g != nullptr) {
    gpu_graph_reset(g);
    delete g;
  }
}

void gpu_graph_pool(AssayGraph g, uint64_t* pool_hi, uint64_t* pool_lo) {
  if (g == nullptr) {
    // A CPU-only build can make no graph, so null is all that its callers have.
    require(!gpu::built_with_cuda(), "expected g to be non-null but received NULL");
    *pool_hi = *pool_lo = 0;
    return;
  }
  check_captured(g);
  std::tie(*pool_hi, *pool_lo) = g->recording->pool();
}

void gpu_graph_pool_handle(uint64_t* pool_hi, uint64_t* pool_lo) {
  std::tie(*pool_hi, *pool_lo) = gpu::new_pool();
}

}  // namespace assay::ops
