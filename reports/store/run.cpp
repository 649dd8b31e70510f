#include "reports/store/run.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ctime>

#include "harness/case/case_file.hpp"
#include "harness/support/hash.hpp"

namespace assay::reports {
namespace {

constexpr std::string_view kIndent = "      ";

}  // namespace

Path make_numbered_folder(const Path& stem) {
  Path folder = stem;
  for (int number = 2; !std::filesystem::create_directory(folder); ++number) {
    folder = fmt::format("{}-{}", stem.string(), number);
  }
  return folder;
}

Path new_folder_in(const Path& parent) {
  std::filesystem::create_directories(parent);
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  return make_numbered_folder(parent / fmt::format("{:%Y%m%d-%H%M%S}", local));
}

Path failure_file(const Case& test, const std::string& law) {
  constexpr int kDroppedBits = 40;
  const std::uint64_t hash = stable_hash(case_file_text(test, "", law)) >> kDroppedBits;
  return Path(kFailuresFolder) / fmt::format("{}-{:06x}.json", test.op, hash);
}

void save_failure(const Run& run, const Failure& failure) {
  if (failure.test) {
    write_file(run.folder / failure_file(*failure.test, failure.law),
               case_file_text(*failure.test, failure.message, failure.law));
  }
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:=+,@").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) {
    return text;
  }
  std::string quoted = "'";
  for (const char letter : text) {
    quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  }
  return quoted + "'";
}

std::string indented(const std::string& message) {
  std::string text(kIndent);
  for (const char letter : message) {
    text += letter;
    if (letter == '\n') {
      text += kIndent;
    }
  }
  return text + '\n';
}

std::string failure_heading(Status status, std::string_view op, std::string_view dtype,
                            std::string_view device, std::string_view direction) {
  std::string word(name_of(status));
  std::ranges::transform(word, word.begin(), [](char letter) { return std::toupper(letter); });
  return fmt::format("{:<5} {}  {} {} {}", word, op, dtype, device, direction);
}

std::string describe_case(Status status, const Case& test, const std::string& device,
                          Direction direction) {
  std::vector<std::string_view> regimes;
  for (const Regime regime : regimes_of(test)) {
    regimes.push_back(name_of(regime));
  }
  return fmt::format(
      "{}  {}\n{}",
      failure_heading(status, test.op, name_of(test.dtype()), device, name_of(direction)),
      fmt::join(regimes, ", "), indented(describe_arguments(test)));
}

std::string led_by_damage(const std::string& message, const std::vector<Symptom>& symptoms) {
  const auto damage = std::ranges::find(symptoms, "damage", &Symptom::cause);
  return damage == symptoms.end() || message.find(damage->message) != std::string::npos
             ? message
             : fmt::format("{}\n{}", damage->message, message);
}

std::string describe_grade(Severity severity, std::string_view inherited) {
  return fmt::format("severity: {}{}{}", name_of(severity),
                     inherited.empty() ? "" : "; inherited, it matches libtorch's fault ",
                     inherited);
}

}  // namespace assay::reports
