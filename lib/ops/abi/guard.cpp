#include "ops/abi/guard.hpp"

#include <c10/util/Exception.h>

#include <algorithm>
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

constexpr const char* kUnsupported = "unsupported: ";
constexpr const char* kOutOfMemory = "out of memory: ";

char* make_message(const char* prefix, const char* function, const char* cause,
                   const char* kind = "") {
  // libtorch's later lines hold advice, kernel tables and backtraces.
  const int first_line = static_cast<int>(std::strcspn(cause, "\n"));
  MessageBuffer text;
  std::snprintf(text.data(), text.size(), "%s[%s] %s%.*s", prefix, function, kind, first_line,
                cause);
  char* message = strdup(text.data());
  return message != nullptr ? message : out_of_memory;
}

bool mentions_any(const char* text, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(
      phrases, [&](const char* phrase) { return std::strstr(text, phrase) != nullptr; });
}

/// libtorch has no exception types for these two kinds of error.
char* describe_libtorch_error(const char* function, const char* cause) {
  if (mentions_any(cause, {"CUDA error: out of memory", "can't allocate memory", "_ALLOC_FAILED",
                           "_ALLOCATION_FAILED"})) {
    return make_message("", function, cause, kOutOfMemory);
  }
  const bool is_switched_off = mentions_any(
      cause,
      {"No available kernel", "No viable backend", "does not have a deterministic implementation"});
  return make_message(is_switched_off ? kUnsupported : "", function, cause);
}

}  // namespace

char* describe_current_exception(const char* function) noexcept {
  try {
    throw;
  } catch (const Unsupported& error) {
    return make_message(kUnsupported, function, error.what());
  } catch (const c10::NotImplementedError& error) {
    return make_message(kUnsupported, function, error.what_without_backtrace());
  } catch (const c10::OutOfMemoryError& error) {
    return make_message("", function, error.what_without_backtrace(), kOutOfMemory);
  } catch (const c10::Error& error) {
    return describe_libtorch_error(function, error.what_without_backtrace());
  } catch (const std::bad_alloc& error) {
    return make_message("", function, error.what(), kOutOfMemory);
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
