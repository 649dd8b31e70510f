#include "e2e/runtime/probes/probes.hpp"

// A race is set up so that the guarded run is right however the timing falls. The same run without
// the guard is the control: if it never goes wrong, the probe is skipped, not passed.

namespace assay::property::runtime {
namespace {

/// 16 MiB of f32: libtorch gives a block of this size a segment of its own.
constexpr std::int64_t kElements = std::int64_t{1} << 22;

/// `race(guarded)` returns whether the values came out right.
template <class Race>
void check_race(const Race& race, const std::string& violation, const std::string& no_hazard) {
  // The first attempt also loads the kernels, and two streams may share a hardware queue.
  constexpr int kAttempts = 4;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const bool shows_hazard = !race(/*guarded=*/false);
    expect(race(/*guarded=*/true), violation);
    if (shows_hazard) {
      return;
    }
  }
  throw Inconclusive(no_hazard);
}

Tensor filled(float value, Device device) { return full({kElements}, value, DType::f32, device); }

}  // namespace

void probe_event_order(Device gpu) {
  const Delay delay(gpu);
  const auto race = [&](bool guarded) {
    const Stream producer = Stream::create(gpu.index);
    const Stream consumer = Stream::create(gpu.index, Stream::Priority::high);
    const Tensor source = filled(0, gpu);
    const Tensor copy = filled(0, gpu);
    const Event written = Event::create();
    cuda_synchronize(gpu.index);
    {
      const StreamGuard guard(producer, gpu.index);
      delay.queue();
      source.fill_(1);
      written.record();
    }
    {
      const StreamGuard guard(consumer, gpu.index);
      if (guarded) {
        consumer.wait(written);
      }
      copy.copy_(source);
    }
    consumer.synchronize();
    producer.synchronize();
    return holds_only(copy, 1);
  };
  check_race(race, "a stream that waited for an event read what was there before it",
             "two streams kept their order even without an event");
}

void probe_event_timing(Device gpu) {
  const Delay delay(gpu);
  const Stream stream = Stream::create(gpu.index);
  const StreamGuard guard(stream, gpu.index);
  const Event start = Event::create(Event::Timing::on);
  const Event end = Event::create(Event::Timing::on);
  const Event untimed = Event::create(Event::Timing::off);
  expect(end.is_complete(), "an event that was never recorded is pending");
  expect(error_of([&] { end.milliseconds_since(start); }).has_value(),
         "events that were never recorded gave a time");
  start.record(stream);
  delay.queue();
  untimed.record();
  end.record();
  end.synchronize();
  expect(untimed.is_complete() && end.is_complete(), "an event is pending after the wait for it");
  expect(end.milliseconds_since(start) > 0, "no time passed between two events with work between");
  expect(error_of([&] { untimed.milliseconds_since(start); }).has_value(),
         "an event without timing gave a time");
  stream.synchronize();
  expect(stream.is_idle(), "a stream is busy after the wait for it");
}

void probe_record_stream(Device gpu) {
  const Delay delay(gpu);
  const auto race = [&](bool guarded) {
    const Stream reader = Stream::create(gpu.index);
    // With no other free block, the next tensor takes the one that is freed below.
    cuda_empty_cache();
    const Tensor copy = filled(0, gpu);
    Tensor source = filled(1, gpu);
    cuda_synchronize(gpu.index);
    {
      const StreamGuard guard(reader, gpu.index);
      delay.queue();
      copy.copy_(source);
    }
    if (guarded) {
      source.record_stream(reader);
    }
    source = {};
    const Tensor successor = filled(2, gpu);
    Stream::current(gpu.index).synchronize();
    reader.synchronize();
    return holds_only(copy, 1);
  };
  check_race(race, "memory was reused while a stream recorded for it still had to read it",
             "freed memory was not reused even without record_stream");
}

void probe_pinned_copies(Device gpu) {
  const Tensor pageable = small_integers({64, 64}, 1, Device::cpu());
  expect(!pageable.is_pinned(), "ordinary memory is said to be pinned");
  expect(pageable.pin_memory().is_pinned(), "pinned memory is said not to be");
  expect_equal(pageable.pin_memory(), pageable, "the pinned copy");

  const Delay delay(gpu);
  const Stream stream = Stream::create(gpu.index);
  const StreamGuard guard(stream, gpu.index);
  const auto race = [&](bool guarded) {
    const Tensor landing = filled(0, Device::cpu()).pin_memory();
    Tensor source = filled(1, Device::cpu()).pin_memory();
    const Tensor uploaded = filled(0, gpu);
    delay.queue();
    uploaded.copy_(source, /*non_blocking=*/true);
    landing.copy_(uploaded, /*non_blocking=*/true);
    if (guarded) {
      // The upload has yet to read its source, whose memory must not go to the next tensor.
      source = {};
      const Tensor successor = filled(2, Device::cpu()).pin_memory();
      stream.synchronize();
    }
    const bool arrived = holds_only(landing, 1);
    stream.synchronize();
    return arrived;
  };
  check_race(race, "asynchronous copies to the device and back gave other values",
             "asynchronous copies were complete when their calls returned");

  const Tensor there = pageable.pin_memory().to_device_async(gpu);
  const Tensor back = there.to_device_async(Device::cpu());
  stream.synchronize();
  expect_equal(back, pageable, "a tensor after to_device_async there and back");
}

}  // namespace assay::property::runtime
