#include "ops/runtime/observer.hpp"

#include <c10/util/ThreadLocalDebugInfo.h>
#include <dlfcn.h>

#include <iomanip>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "ops/declarations.hpp"
#include "ops/errors.hpp"
#include "ops/runtime/observer_rules.hpp"

namespace assay::ops {
namespace {

using observer::Kind;

/// What one observation has seen. libtorch hands it on to the threads that work for the caller.
class Tally : public c10::DebugInfoBase {
 public:
  /// Null unless this thread works for an observation.
  static Tally* current() {
    return dynamic_cast<Tally*>(c10::ThreadLocalDebugInfo::get(c10::DebugInfoKind::PRODUCER_INFO));
  }

  void add(Kind kind, const std::string& source) {
    const std::scoped_lock lock(mutex_);
    const auto same = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return entry.kind == kind && entry.source == source; });
    if (same == entries_.end()) {
      entries_.push_back({kind, source, 1});
    } else {
      ++same->count;
    }
  }

  std::string as_json() {
    const std::scoped_lock lock(mutex_);
    std::ostringstream json;
    json.imbue(std::locale::classic());
    json << '[';
    const char* separator = "";
    for (const auto& [kind, source, count] : entries_) {
      json << std::exchange(separator, ", ") << R"({"kind": )" << std::quoted(kind)
           << R"(, "source": )" << std::quoted(source) << R"(, "count": )" << count << '}';
    }
    json << ']';
    return json.str();
  }

 private:
  struct Entry {
    Kind kind;
    std::string source;
    int64_t count;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

/// Turns the warnings of CUDA's sync debug mode on this thread into waits, and passes others on.
class SyncWarningFilter : public c10::WarningHandler {
 public:
  void process(const c10::Warning& warning) override;

 private:
  c10::WarningHandler* outer_ = c10::WarningUtils::get_warning_handler();
  c10::WarningUtils::WarningHandlerGuard installed_{this};
};

/// A call in progress on this thread: an ATen op or a node of the backward pass.
class Frame : public at::ObserverContext {
 public:
  Frame(std::string_view name, std::optional<Kind> kind) : name_(name) {
    innermost = this;
    if (outer_ == nullptr) {
      // Autograd's threads would hold their warnings back until the pass ends.
      filter_.emplace();
    }
    if (kind) {
      count(*kind);
      counted_ = true;
    }
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() override { innermost = outer_; }

  /// Charges a transfer to the calls in progress, unless it is a part of one that was counted.
  static void count(Kind kind) {
    Tally* tally = Tally::current();
    if (tally != nullptr && (innermost == nullptr || !innermost->counted_)) {
      tally->add(kind, source());
    }
  }

 private:
  /// The backward node if there is one, the outermost op and the innermost.
  static std::string source() {
    constexpr std::string_view kEnginePrefix = "autograd::engine::evaluate_function: ";
    if (innermost == nullptr) {
      return "libtorch, outside any op";
    }
    std::string_view node;
    std::string_view outermost_op;
    for (const Frame* frame = innermost; frame != nullptr && node.empty(); frame = frame->outer_) {
      if (frame->name_.starts_with(kEnginePrefix)) {
        node = frame->name_.substr(kEnginePrefix.size());
      } else if (frame->name_.starts_with("aten::")) {
        outermost_op = frame->name_;
      }
    }
    std::string text;
    for (const std::string_view part : {node, outermost_op, innermost->name_}) {
      if (!part.empty() && !text.ends_with(part) && !part.starts_with(kEnginePrefix)) {
        text.append(text.empty() ? "" : " > ").append(part);
      }
    }
    return text;
  }

  static inline thread_local Frame* innermost = nullptr;

  std::string_view name_;
  Frame* outer_ = innermost;
  bool counted_ = outer_ != nullptr && outer_->counted_;
  std::optional<SyncWarningFilter> filter_;
};

void SyncWarningFilter::process(const c10::Warning& warning) {
  if (warning.msg().starts_with("called a synchronizing CUDA operation")) {
    Frame::count(observer::kWait);
  } else {
    outer_->process(warning);
  }
}

/// Has CUDA warn of every wait while any thread observes. Does nothing in a CPU-only libtorch.
class SyncDebugMode {
 public:
  SyncDebugMode() {
    const std::scoped_lock lock(mutex);
    if (users++ == 0 && setting() != nullptr) {
      earlier = *setting();
      *setting() = std::max(earlier, kWarn);
    }
  }
  SyncDebugMode(const SyncDebugMode&) = delete;
  SyncDebugMode& operator=(const SyncDebugMode&) = delete;
  ~SyncDebugMode() {
    const std::scoped_lock lock(mutex);
    if (--users == 0 && setting() != nullptr) {
      *setting() = earlier;
    }
  }

 private:
  /// The static inside c10::cuda::warning_state(). That function is inline, so calling it from this
  /// library, which hides its symbols, would reach a private copy that libtorch never reads.
  static int* setting() {
    static void* const state =
        dlsym(RTLD_DEFAULT, "_ZZN3c104cuda13warning_stateEvE14warning_state_");
    return static_cast<int*>(state);
  }

  /// c10::cuda::SyncDebugMode::L_WARN.
  static constexpr int kWarn = 1;

  static inline std::mutex mutex;
  static inline int users = 0;
  static inline int earlier = 0;
};

std::unique_ptr<at::ObserverContext> enter(const at::RecordFunction& call) {
  return std::make_unique<Frame>(call.name(), observer::kind_of_call(call));
}

/// Everything that is switched on between start and stop. Nothing of it stays behind.
class Observation {
 public:
  explicit Observation(const std::shared_ptr<Tally>& tally)
      : shared_tally_(c10::DebugInfoKind::PRODUCER_INFO, tally),
        callback_(
            at::addThreadLocalCallback(at::RecordFunctionCallback(enter).needsInputs(true).scopes(
                {at::RecordScope::FUNCTION}))) {}
  Observation(const Observation&) = delete;
  Observation& operator=(const Observation&) = delete;
  ~Observation() { at::removeCallback(callback_); }

 private:
  SyncDebugMode sync_debug_mode_;
  SyncWarningFilter filter_;
  c10::DebugInfoGuard shared_tally_;
  at::CallbackHandle callback_;
};

struct ThreadState {
  // A thread's objects end in reverse order, and `observation` needs libtorch's until it has ended.
  ThreadState() {
    at::get_record_function_tls_();
    c10::ThreadLocalDebugInfo::current();
  }

  std::shared_ptr<Tally> tally;
  std::optional<Observation> observation;
  std::string report;
};

ThreadState& thread_state() {
  thread_local ThreadState state;
  return state;
}

}  // namespace

AnnouncedWait::AnnouncedWait(const char* source) {
  if (Tally::current() != nullptr) {
    frame_ = std::make_unique<Frame>(source, observer::kWait);
  }
}

AnnouncedWait::~AnnouncedWait() = default;

void observer_start() {
  ThreadState& state = thread_state();
  require(!state.observation, "expected no observation on this thread but one is under way");
  state.tally = std::make_shared<Tally>();
  state.observation.emplace(state.tally);
}

void observer_stop() {
  ThreadState& state = thread_state();
  require(state.observation.has_value(),
          "expected an observation on this thread but there is none");
  state.observation.reset();
}

const char* observer_report() {
  ThreadState& state = thread_state();
  require(state.tally != nullptr, "expected an observation on this thread but there has been none");
  state.report = state.tally->as_json();
  return state.report.c_str();
}

}  // namespace assay::ops
