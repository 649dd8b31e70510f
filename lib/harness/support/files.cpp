#include "harness/support/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <system_error>

#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

constexpr std::size_t kLargestFileMiB = 64;
constexpr int kDeepestNesting = 32;

std::string last_system_error() { return std::generic_category().message(errno); }

/// What to write instead, for the habits of other languages. The parser stopped at `position`.
std::string_view advice_at(std::string_view text, std::size_t position) {
  if (position >= text.size()) {
    return text.find('{') == std::string_view::npos ? "" : "; a closing bracket is missing";
  }
  // It may stop inside a word, as in `nan`, which starts like `null`.
  while (position > 0 && std::isalpha(static_cast<unsigned char>(text[position - 1])) != 0) {
    --position;
  }
  const std::string_view rest = text.substr(position);
  const auto starts_with = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words,
                               [&](std::string_view word) { return rest.starts_with(word); });
  };
  const std::size_t previous = text.substr(0, position).find_last_not_of(" \t\r\n");
  if (starts_with({"]", "}"}) && previous != std::string_view::npos && text[previous] == ',') {
    return "; remove the comma after the last item";
  }
  if (starts_with({"True", "False", "None"})) {
    return "; write true, false and null";
  }
  if (starts_with({"nan", "NaN", "inf", "Inf", "float("})) {
    return R"(; write "nan", "inf" and "-inf", with the quotes)";
  }
  if (starts_with({"."})) {
    return "; a number needs a digit before its point";
  }
  if (starts_with({"("})) {
    return "; a list goes in square brackets";
  }
  if (starts_with({"#"})) {
    return "; a comment starts with //";
  }
  const bool is_word = std::isalpha(static_cast<unsigned char>(rest.front())) != 0;
  return is_word || starts_with({"'", "“"}) ? R"(; names and text go in plain "double quotes")"
                                            : "";
}

Json parse_json(const std::string& text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error("is UTF-16; save it as UTF-8");
  }
  std::vector<std::set<std::string>> open_objects;
  const auto inspect = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kDeepestNesting) {
      throw Error("is nested more than {} deep", kDeepestNesting);
    }
    if (event == Json::parse_event_t::object_start) {
      open_objects.emplace_back();
    } else if (event == Json::parse_event_t::object_end) {
      open_objects.pop_back();
    } else if (event == Json::parse_event_t::key &&
               !open_objects.back().insert(parsed.get<std::string>()).second) {
      throw Error("has the key {} twice in one object", parsed.dump());
    }
    return true;
  };
  try {
    return Json::parse(text, inspect, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    // The library's message starts with its own error id, in brackets.
    const std::string_view message = error.what();
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    throw Error("is not JSON: {:.300}{}", message.substr(message.find("] ") + 2),
                syntax == nullptr ? "" : advice_at(text, syntax->byte - 1));
  }
}

bool is_plain(const Json& value) {
  return value.is_primitive() || std::ranges::all_of(value, &Json::is_primitive);
}

void append_json(std::string& text, const Json& value, std::size_t indent) {
  const auto compact = [](const Json& plain) {
    return plain.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  if (value.is_primitive() || value.empty()) {
    text += compact(value);
    return;
  }
  // An object such as a tensor fits a line too, unless it is the document itself.
  const bool one_line =
      value.is_array() ? is_plain(value) : indent > 0 && std::ranges::all_of(value, is_plain);
  const std::string line_break = one_line ? "" : '\n' + std::string(indent + 2, ' ');
  text += value.is_array() ? '[' : '{';
  for (auto entry = value.begin(); entry != value.end(); ++entry) {
    if (entry != value.begin()) {
      text += one_line ? ", " : ",";
    }
    text += line_break;
    if (value.is_object()) {
      text += compact(entry.key()) + ": ";
    }
    append_json(text, *entry, indent + 2);
  }
  text += one_line ? "" : '\n' + std::string(indent, ' ');
  text += value.is_array() ? ']' : '}';
}

}  // namespace

std::string read_file(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string content;
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()) || file.gcount() > 0) {
    content.append(block.data(), file.gcount());
    if (content.size() > kLargestFileMiB << 20) {
      throw Error("{}: is larger than the limit of {} MiB", path.string(), kLargestFileMiB);
    }
  }
  if (!file.eof()) {
    throw Error("{}: cannot be read: {}", path.string(), last_system_error());
  }
  return content;
}

void write_file(const Path& path, std::string_view content) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  const Path draft = fmt::format("{}.{}.tmp", path.string(), gettid());
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  if (!file) {
    const std::string reason = last_system_error();
    std::filesystem::remove(draft);
    throw Error("{}: cannot be written: {}", path.string(), reason);
  }
  std::filesystem::rename(draft, path);
}

void read_json_file(const Path& path, const std::function<void(const Field&)>& read) {
  const std::string text = read_file(path);
  try {
    const Json document = parse_json(text);
    read(Field(document));
  } catch (const Error& error) {
    throw Error("{}: {}", path.string(), error.what());
  }
}

std::string format_json(const Json& value) {
  std::string text;
  append_json(text, value, 0);
  return text + '\n';
}

std::vector<Path> files_in(const Path& path, std::string_view extension) {
  if (!std::filesystem::is_directory(path)) {
    return {path};
  }
  std::vector<Path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    if (entry.path().extension() == extension) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace assay::harness
