#include "runtime_support.hpp"

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <map>

namespace assay::test {
namespace {

constexpr Api kLinked = linked_api();

template <auto Member>
std::atomic<bool> was_called = false;

template <auto Member, class Result, class... Args>
Result record_and_call(Args... args) {
  was_called<Member> = true;
  return (kLinked.*Member)(args...);
}

/// Gives the library's own functions, each behind a wrapper that notes its use.
struct RecordingTable {
  Api api;
  std::map<std::string, const std::atomic<bool>*> called;

  RecordingTable() {
    for_each_member([this]<auto Member>(const char* name) {
      api.*Member = record_and_call<Member>;
      note(name, was_called<Member>);
    });
  }

  void note(const char* name, const std::atomic<bool>& flag) { called[name] = &flag; }
};

const RecordingTable& recording_table() {
  static const RecordingTable table;
  return table;
}

/// Lists the functions that ran in the file ASSAY_CALL_LOG, for the test unit.runtime_coverage.
class CallLog : public testing::Environment {
 public:
  void TearDown() override {
    const char* path = std::getenv("ASSAY_CALL_LOG");
    if (path == nullptr) {
      return;
    }
    std::ofstream file(path);
    for (const auto& [name, called] : recording_table().called) {
      if (*called) {
        file << name << '\n';
      }
    }
  }
};

[[maybe_unused]] const auto* const kCallLog = testing::AddGlobalTestEnvironment(new CallLog);

}  // namespace

const Api& c_api() { return recording_table().api; }

}  // namespace assay::test
