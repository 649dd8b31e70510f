#include "harness/process/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>

#include "harness/process/interrupt.hpp"
#include "harness/support/error.hpp"
#include "harness/support/message_pack.hpp"

namespace assay::harness {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors travel as little-endian bytes");

constexpr std::size_t kHeaderSize = sizeof(std::uint64_t);
constexpr std::uint64_t kLargestMessage = std::uint64_t{1} << 32;
constexpr std::size_t kSmallestRead = 1 << 16;
constexpr int kPollMilliseconds = 100;

bool should_retry() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Channel::~Channel() { close(socket_); }

void Channel::wait_for(short event, Clock::time_point deadline) const {
  pollfd watched{socket_, event, 0};
  while (poll(&watched, 1, kPollMilliseconds) <= 0) {
    if (interrupted()) {
      throw Interrupted();
    }
    if (Clock::now() > deadline) {
      throw TimedOut();
    }
  }
}

void Channel::send(const Json& message, Clock::time_point deadline) {
  outbox_.assign(kHeaderSize, 0);
  Json::to_msgpack(message, outbox_);
  const std::uint64_t size = outbox_.size() - kHeaderSize;
  std::memcpy(outbox_.data(), &size, kHeaderSize);

  for (std::size_t sent = 0; sent < outbox_.size();) {
    const ssize_t count =
        ::send(socket_, &outbox_[sent], outbox_.size() - sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += count;
    } else if (should_retry()) {
      wait_for(POLLOUT, deadline);
    } else {
      throw Closed();
    }
  }
}

void Channel::fill_inbox(std::size_t size, Clock::time_point deadline) {
  inbox_.resize(std::max({inbox_.size(), size, kSmallestRead}));
  while (inbox_used_ < size) {
    wait_for(POLLIN, deadline);
    const ssize_t count = recv(socket_, &inbox_[inbox_used_], inbox_.size() - inbox_used_, 0);
    if (count > 0) {
      inbox_used_ += count;
    } else if (count == 0 || !should_retry()) {
      throw Closed();
    }
  }
}

Json Channel::receive(Clock::time_point deadline) {
  // Requests and replies alternate, so nothing follows the message that is being read.
  inbox_used_ = 0;
  fill_inbox(kHeaderSize, deadline);
  std::uint64_t size = 0;
  std::memcpy(&size, inbox_.data(), kHeaderSize);
  if (size > kLargestMessage) {
    throw Closed();
  }
  fill_inbox(kHeaderSize + size, deadline);
  try {
    return unpack(std::span(inbox_).subspan(kHeaderSize, size));
  } catch (const Error&) {
    throw Closed();
  }
}

}  // namespace assay::harness
