#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "harness/support/field.hpp"
#include "harness/tensor/array.hpp"

namespace assay::harness {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// One end of a socket that carries messages: a little-endian u64 length, then MessagePack.
class Channel {
 public:
  /// Thrown when the other end has gone, or has sent something that is no message.
  struct Closed : std::exception {};
  struct TimedOut : std::exception {};

  /// Takes the descriptor over.
  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  void send(const Json& message, Clock::time_point deadline = Clock::time_point::max());
  Json receive(Clock::time_point deadline = Clock::time_point::max());

 private:
  void wait_for(short event, Clock::time_point deadline) const;
  void fill_inbox(std::size_t size, Clock::time_point deadline);

  int socket_;
  Bytes outbox_;
  Bytes inbox_;
  std::size_t inbox_used_ = 0;
};

}  // namespace assay::harness
