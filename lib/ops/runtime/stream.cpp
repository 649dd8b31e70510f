// The families `stream` and `event`.

#include "ops/abi/arguments.hpp"
#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/gpu/handles.hpp"
#include "ops/gpu/require.hpp"
#include "ops/runtime/observer.hpp"

// libtorch's events change the current device, and do not change it back when they fail. Hence the
// device guards.

namespace assay::ops {
namespace {

void record(c10::Event& event, c10::Stream stream) {
  const c10::DeviceGuard guard(stream.device());
  event.record(stream);
}

void check_measurable(const c10::Event& event, const char* name) {
  require(event.flag() == c10::EventFlag::BACKEND_DEFAULT, "expected ", name,
          " to be an event with timing but received one without");
  require(event.was_marked_for_recording(), "expected ", name, " to have been recorded");
  require(event.query(), "expected ", name, " to be complete but it is still pending");
}

}  // namespace

AssayStream gpu_stream_new(int64_t device_index, bool high_priority) {
  const Device device = gpu::cuda_device(device_index);
  return new AssayStreamOpaque{gpu::cuda().getStreamFromGlobalPool(device, high_priority)};
}

AssayStream gpu_stream_get_current(int64_t device_index) {
  const Device device = gpu::cuda_device(device_index);
  return new AssayStreamOpaque{gpu::cuda().getStream(device)};
}

void gpu_stream_set_current(AssayStream s) { gpu::cuda().exchangeStream(s->stream); }

void gpu_stream_restore_default(int64_t device_index) {
  const Device device = gpu::cuda_device(device_index);
  gpu::cuda().exchangeStream(gpu::cuda().getDefaultStream(device));
}

int64_t gpu_stream_device_index(AssayStream s) { return s->stream.device_index(); }

void gpu_stream_synchronize(AssayStream s) {
  const AnnouncedWait wait("gpu_stream_synchronize");
  s->stream.synchronize();
}

bool gpu_stream_query(AssayStream s) {
  if (s == nullptr && !gpu::built_with_cuda()) {
    return true;
  }
  return non_null(s, "s")->stream.query();
}

void gpu_stream_wait_event(AssayStream s, AssayEvent e) {
  const c10::DeviceGuard guard(s->stream.device());
  e->event.block(s->stream);
}

void gpu_stream_delete(AssayStream s) { delete s; }

void tensor_record_stream(const Tensor& t, AssayStream s) {
  require(t.is_cuda(), "expected t to be on a CUDA device but received ", t.device());
  t.record_stream(s->stream);
}

AssayEvent gpu_event_new(int64_t flags) {
  check_between(flags, 0, 1, "flags");
  gpu::require_gpu();
  const auto flag = flags == 0 ? c10::EventFlag::BACKEND_DEFAULT : c10::EventFlag::PYTORCH_DEFAULT;
  return new AssayEventOpaque{c10::Event(at::kCUDA, flag)};
}

void gpu_event_record(AssayEvent e) {
  record(e->event, gpu::cuda().getStream(gpu::current_device()));
}

void gpu_event_record_on_stream(AssayEvent e, AssayStream s) { record(e->event, s->stream); }

void gpu_event_synchronize(AssayEvent e) {
  const AnnouncedWait wait("gpu_event_synchronize");
  e->event.synchronize();
}

bool gpu_event_query(AssayEvent e) {
  if (e == nullptr && !gpu::built_with_cuda()) {
    return true;
  }
  return non_null(e, "e")->event.query();
}

float gpu_event_elapsed_time(AssayEvent start, AssayEvent end) {
  check_measurable(start->event, "start");
  check_measurable(end->event, "end");
  require(start->event.device() == end->event.device(), "expected end to be on ",
          start->event.device(), " but received ", end->event.device());
  const c10::DeviceGuard guard(start->event.device());
  return static_cast<float>(start->event.elapsedTime(end->event));
}

void gpu_event_delete(AssayEvent e) { delete e; }

}  // namespace assay::ops
