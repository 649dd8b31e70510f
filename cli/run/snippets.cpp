#include "cli/run/snippets.hpp"

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "cli/installation.hpp"
#include "harness/case/case_json.hpp"
#include "harness/process/uninterrupted.hpp"
#include "harness/support/hash.hpp"

namespace assay::cli {
namespace {

class Snippets {
 public:
  explicit Snippets(const SubjectFlags& subject)
      : request_({{"do", "snippet"},
                  {"adapter", subject.is_framework() ? subject.library : ""},
                  {"imports", subject.imports},
                  {"flags", subject.as_text()},
                  {"options",
                   {{"device", name_of(parse_device(subject.device))},
                    {"raw", subject.raw},
                    {"tf32", subject.tf32},
                    {"deterministic", subject.deterministic},
                    {"attention", subject.attention}}}}) {}

  std::string of(const Case& test, const std::string& remark) {
    const std::scoped_lock lock(mutex_);
    Json request = request_;
    request["case"] = case_to_json(test, Encoding::binary);
    request["dtype"] = name_of(test.dtype());
    request["remark"] = remark;
    std::string bytes;
    Json::to_msgpack(request, bytes);
    std::string& text = written_[stable_hash(bytes)];
    if (text.empty()) {
      text = ask(request);
    }
    return text;
  }

 private:
  std::string ask(const Json& request) {
    // An interrupted run still writes its results.
    const Uninterrupted guard;
    try {
      if (excuse_.empty()) {
        if (!worker_) {
          worker_.emplace(installation::python_module("assay.snippets", {}), Seconds(60));
        }
        const Json reply = worker_->ask(request);
        const Json::binary_t& text = reply.at("snippet").get_binary();
        return {text.begin(), text.end()};
      }
    } catch (const std::exception& error) {
      excuse_ = "# There is no snippet, because Python could not write it:\n# ";
      for (const char letter : std::string_view(error.what())) {
        excuse_ += letter == '\n' ? "\n# " : std::string(1, letter);
      }
    }
    return excuse_ + '\n';
  }

  Json request_;
  std::mutex mutex_;
  std::optional<Worker> worker_;
  /// Set once the worker has failed, which is then not tried again.
  std::string excuse_;
  /// By the request's hash. A nightly run saves the same failures many times.
  std::map<std::uint64_t, std::string> written_;
};

}  // namespace

reports::Run reported_run(const SubjectFlags& subject, const Path& folder) {
  return {folder, name_of(parse_device(subject.device)), subject.as_text(),
          std::bind_front(&Snippets::of, std::make_shared<Snippets>(subject))};
}

}  // namespace assay::cli
