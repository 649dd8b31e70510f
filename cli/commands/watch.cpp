#include "cli/commands/watch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "cli/installation.hpp"
#include "harness/support/append.hpp"
#include "harness/support/error.hpp"

namespace assay::cli {

Exit watch(const WatchFlags& flags) {
  Command command = installation::python_module(
      "assay.watching", {"--out=" + flags.out, "--save-workload=" + flags.workload,
                         fmt::format("--fail-on={}", name_of(flags.fail_on))});
  if (flags.with_data) {
    command.arguments.emplace_back("--with-data");
  }
  append(command.arguments, {"--", flags.script});
  append(command.arguments, flags.arguments);
  command.environment.push_back("ASSAY_PROGRAM=" + installation::program().string());
  for (std::string& entry : command.environment) {
    putenv(entry.data());
  }
  std::vector<char*> words;
  words.reserve(command.arguments.size() + 1);
  for (std::string& word : command.arguments) {
    words.push_back(word.data());
  }
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  throw Error("cannot start {}: {}", words.front(), std::strerror(errno));
}

}  // namespace assay::cli
