#include "harness/c_worker/library.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <type_traits>

#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

template <class T>
T from_slot(const Slot& slot) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(const_cast<void*>(std::get<const void*>(slot)));
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(std::get<double>(slot));
  } else {
    return static_cast<T>(std::get<std::int64_t>(slot));
  }
}

template <class Function>
struct Invoker;

template <class Result, class... Params>
struct Invoker<Result (*)(Params...)> {
  static Slot invoke(void* symbol, std::span<const Slot> slots) {
    if (slots.size() != sizeof...(Params)) {
      throw std::logic_error("the slots do not match the C function's parameters");
    }
    const auto call = [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return reinterpret_cast<Result (*)(Params...)>(symbol)(from_slot<Params>(slots[Index])...);
    };
    if constexpr (std::is_void_v<Result>) {
      call(std::index_sequence_for<Params...>());
      return {};
    } else {
      return call(std::index_sequence_for<Params...>());
    }
  }
};

}  // namespace

Library::Library(const std::string& path, const std::string& prefix,
                 const std::map<std::string, std::string>& symbols,
                 const std::map<std::string, std::string>& left_out) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw Error("cannot load the subject: {}", dlerror());
  }
  for_each_function(api_, [&]<class Function>(std::string_view name, Function& member) {
    const auto given = symbols.find(std::string(name));
    const std::string symbol_name =
        given == symbols.end() ? prefix + std::string(name) : given->second;
    void* symbol = dlsym(handle, symbol_name.c_str());
    std::string absence = "unsupported: the subject has no " + symbol_name;
    if (const auto reason = left_out.find(std::string(name)); reason != left_out.end()) {
      symbol = nullptr;
      absence = fmt::format("unsupported: {} is left out: {}", name, reason->second);
    }
    member = reinterpret_cast<Function>(symbol);
    entries_[name] = {static_cast<const void*>(&member), symbol_name, symbol, absence,
                      &Invoker<Function>::invoke};
  });
  for (const auto& [name, entry] : entries_) {
    if (entry.symbol == nullptr) {
      missing_.emplace_back(name);
    }
  }
}

void Library::require(std::string_view name) const {
  if (const Entry& entry = entries_.at(name); entry.symbol == nullptr) {
    throw Refusal(entry.absence);
  }
}

Slot Library::invoke(std::string_view name, std::span<const Slot> arguments) const {
  require(name);
  const Entry& entry = entries_.at(name);
  return entry.invoke(entry.symbol, arguments);
}

void Library::raise(const char* message) const {
  if (message != nullptr) {
    const std::string text = message;
    get (&Api::free_string)(const_cast<char*>(message));
    throw Refusal(text);
  }
}

void Library::refuse_missing(const void* member) const {
  const auto entry = std::ranges::find_if(
      entries_, [&](const auto& candidate) { return candidate.second.member == member; });
  throw Refusal(entry->second.absence);
}

}  // namespace assay::harness
