#include "cli/nightly/regressions.hpp"

#include <map>

#include "harness/case/case_file.hpp"
#include "harness/judge/judge.hpp"
#include "harness/support/error.hpp"

namespace assay::cli::nightly {
namespace {

using namespace harness;

constexpr std::string_view kCheckPrefix = "regression:";

void replay(Session& session, const TypedCase& typed) {
  session.record(typed.test, judge(typed.test, *typed.want, session.subject().run(typed.test)));
}

}  // namespace

std::vector<Check> regression_checks(const Path& folder) {
  std::vector<Check> checks;
  for (const Path& file : files_in(folder, ".json")) {
    for (const TypedCase& typed : read_case_file(file)) {
      if (!typed.want) {
        throw Error("{}: expected a regression case to have `want`", file.string());
      }
      checks.push_back({"golden", fmt::format("{}{}", kCheckPrefix, file.stem().string()),
                        &typed.test.signature(),
                        [typed](Session& session) { replay(session, typed); }});
    }
  }
  return checks;
}

std::vector<std::string> passing_regressions(const Results& results) {
  std::map<std::string, bool> passes;
  for (const auto& [key, result] : results) {
    if (key.check.starts_with(kCheckPrefix)) {
      bool& so_far = passes.try_emplace(key.check.substr(kCheckPrefix.size()), true).first->second;
      so_far = so_far && result.status == Status::pass && result.not_run == 0;
    }
  }
  std::vector<std::string> names;
  for (const auto& [name, passed] : passes) {
    if (passed) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace assay::cli::nightly
