#include "ops/abi/guard.hpp"

#include <c10/util/Exception.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "ops/errors.hpp"

namespace assay::ops {
namespace {

using MessageBuffer = std::array<char, 512>;

// A failure must give a message even when none can be allocated.
char out_of_memory[] = "out of memory";

// Trivially destructible, so that handles can still be freed while a thread exits.
thread_local MessageBuffer last_message;
thread_local bool last_call_failed = false;

char* make_message(const char* prefix, const char* function, const char* cause) {
  // libtorch's later lines hold advice, kernel tables and backtraces.
  const int first_line = static_cast<int>(std::strcspn(cause, "\n"));
  MessageBuffer text;
  std::snprintf(text.data(), text.size(), "%s[%s] %.*s", prefix, function, first_line, cause);
  char* message = strdup(text.data());
  return message != nullptr ? message : out_of_memory;
}

}  // namespace

char* describe_current_exception(const char* function) noexcept {
  constexpr const char* kUnsupported = "unsupported: ";
  try {
    throw;
  } catch (const Unsupported& error) {
    return make_message(kUnsupported, function, error.what());
  } catch (const c10::NotImplementedError& error) {
    return make_message(kUnsupported, function, error.what_without_backtrace());
  } catch (const c10::Error& error) {
    return make_message("", function, error.what_without_backtrace());
  } catch (const std::exception& error) {
    return make_message("", function, error.what());
  } catch (...) {
    return make_message("", function, "unknown error");
  }
}

void release_message(char* message) noexcept {
  if (message != out_of_memory) {
    std::free(message);
  }
}

void record_outcome(char* message) noexcept {
  last_call_failed = message != nullptr;
  if (last_call_failed) {
    std::snprintf(last_message.data(), last_message.size(), "%s", message);
    release_message(message);
  }
}

const char* recorded_error() noexcept { return last_call_failed ? last_message.data() : nullptr; }

}  // namespace assay::ops
