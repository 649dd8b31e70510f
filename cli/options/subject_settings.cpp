#include "cli/options/subject_settings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/options/globs.hpp"
#include "harness/support/error.hpp"

namespace assay::cli {
namespace {

constexpr int kSettingsFormat = 1;
// All the reasons together go to the worker as one argument, which Linux limits to 128 KiB.
constexpr std::size_t kLongestText = 200;

const std::string& short_text(const Field& field) {
  if (field.text().size() > kLongestText) {
    field.fail(fmt::format("is longer than {} bytes", kLongestText));
  }
  return field.text();
}

bool is_name(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '*';
  });
}

/// The functions that the key of a rule stands for.
std::vector<std::string_view> functions_matching(const std::string& pattern, const Field& rule) {
  if (!is_name(pattern) || std::ranges::count(pattern, '*') > 1) {
    rule.fail("expected a function's name, with at most one *, as the key");
  }
  std::vector<std::string_view> names;
  for (const Signature& function : signatures()) {
    names.push_back(function.name);
  }
  try {
    keep_matching(names, {pattern}, "function", std::identity());
  } catch (const Error& error) {
    rule.fail(error.what());
  }
  return names;
}

/// The keys with the most specific last, so that it wins: patterns by length, then plain names.
std::vector<std::string> by_precedence(const Field& rules) {
  std::vector<std::string> patterns = rules.keys();
  std::ranges::stable_sort(patterns, {}, [](const std::string& pattern) {
    return pattern.find('*') == std::string::npos ? std::string::npos : pattern.size();
  });
  return patterns;
}

/// `spelling`, with its * replaced by what that of `pattern` stands for in `name`.
std::string respelled(std::string_view name, const std::string& pattern, std::string spelling) {
  if (const std::size_t star = pattern.find('*'); star != std::string::npos) {
    spelling.replace(spelling.find('*'), 1, name.substr(star, name.size() + 1 - pattern.size()));
  }
  return spelling;
}

}  // namespace

SubjectSettings::SubjectSettings(const SubjectFlags& flags)
    : file_(flags.settings), prefix_(flags.prefix) {
  if (file_.empty()) {
    return;
  }
  read_json_file(file_, [&](const Field& document) {
    document.require_format(kSettingsFormat);
    document.allow_only({"format", "about", "prefix", "rename", "leave_out"});
    if (const auto prefix = document.find("prefix"); prefix && prefix_ == SubjectFlags().prefix) {
      prefix_ = short_text(*prefix);
    }
    if (const auto rules = document.find("rename")) {
      read_renames(*rules);
    }
    if (const auto rules = document.find("leave_out")) {
      read_left_out(*rules);
    }
  });
}

void SubjectSettings::read_renames(const Field& rules) {
  for (const std::string& pattern : by_precedence(rules)) {
    const Field rule = rules[pattern];
    const std::vector<std::string_view> names = functions_matching(pattern, rule);
    const std::string& spelling = short_text(rule);
    if (spelling.empty() || !is_name(spelling) ||
        std::ranges::count(spelling, '*') != std::ranges::count(pattern, '*')) {
      rule.fail_expecting("the library's name for it, with a * just if the key has one,");
    }
    for (const std::string_view name : names) {
      renamed_[name] = {pattern, respelled(name, pattern, spelling)};
    }
  }
}

void SubjectSettings::read_left_out(const Field& rules) {
  if (!rules.json().is_object()) {
    rules.fail_expecting(R"(a reason for each name, as in {"conv3d": "too slow"},)");
  }
  for (const std::string& pattern : by_precedence(rules)) {
    const Field rule = rules[pattern];
    if (short_text(rule).empty()) {
      rule.fail_expecting("the reason");
    }
    for (const std::string_view name : functions_matching(pattern, rule)) {
      renamed_.erase(name);
      reasons_[std::string(name)] = rule.text();
    }
  }
}

std::map<std::string, std::string> SubjectSettings::symbols() const {
  std::map<std::string, std::string> symbols;
  for (const auto& [name, renamed] : renamed_) {
    symbols.emplace(name, prefix_ + renamed.spelling);
  }
  return symbols;
}

void SubjectSettings::require_renamed_symbols(Subject& subject) const {
  std::set<std::string> fruitful_rules;
  for (const auto& [name, renamed] : renamed_) {
    if (!fruitful_rules.contains(renamed.rule) && !absence_of(name, subject)) {
      fruitful_rules.insert(renamed.rule);
    }
  }
  for (const auto& [name, renamed] : renamed_) {
    if (!fruitful_rules.contains(renamed.rule)) {
      throw Error("{}: rename.{}: the library has no {}{}{}", file_, renamed.rule, prefix_,
                  renamed.spelling, renamed.rule == name ? "" : ", nor any other such symbol");
    }
  }
}

std::string SubjectSettings::summary() const {
  std::map<std::string, std::vector<std::string_view>> names_by_reason;
  for (const auto& [name, reason] : reasons_) {
    names_by_reason[reason].push_back(name);
  }
  std::string text;
  for (const auto& [reason, names] : names_by_reason) {
    text += fmt::format("left out ({}): {}\n", reason, fmt::join(names, ", "));
  }
  return text;
}

std::optional<std::string> absence_of(std::string_view function, Subject& subject) {
  const Outcome outcome = subject.request({{"do", "require"}, {"function", function}});
  if (outcome.problem && outcome.problem->status == Status::unsupported) {
    return outcome.problem->message;
  }
  return std::nullopt;
}

}  // namespace assay::cli
