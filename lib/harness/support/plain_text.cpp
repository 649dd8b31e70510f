#include "harness/support/plain_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace assay::harness {
namespace {

constexpr std::size_t kKeptStart = 1400;
constexpr std::size_t kKeptEnd = 500;

bool is_plain_ascii(unsigned char byte) { return byte >= ' ' && byte <= '~'; }

bool is_bounded(std::string_view text) {
  return text.size() <= kLongestWorkerText && std::ranges::all_of(text, is_plain_ascii);
}

std::string valid_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80U; })) {
    return std::string(bytes);
  }
  return Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
}

/// U+0080 to U+009F, among which is a second way to start an escape code.
bool starts_with_c1_control(std::string_view text) {
  return text.size() > 1 && text[0] == '\xC2' && static_cast<unsigned char>(text[1]) < 0xA0U;
}

std::string without_middle(std::string_view text) {
  return fmt::format("{} [... cut ...] {}", text.substr(0, kKeptStart),
                     text.substr(text.size() - kKeptEnd));
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string result;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto byte = static_cast<unsigned char>(rest.front());
    std::size_t taken = 1;
    if (starts_with_c1_control(rest)) {
      result += ' ';
      taken = 2;
    } else if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {
      result += "\uFFFD";
      taken = 3;
    } else {
      result += is_plain_ascii(byte) || byte == '\n' || byte >= 0x80U ? rest.front() : ' ';
    }
    rest.remove_prefix(taken);
  }
  return result;
}

std::string bounded(std::string_view text) {
  std::string result =
      text.size() > kLongestWorkerText ? printable(without_middle(text)) : printable(text);
  // The mark that replaces a broken byte is three bytes long.
  if (result.size() > kLongestWorkerText) {
    result = printable(without_middle(result));
  }
  std::size_t lines = 1;
  for (char& letter : result) {
    letter = letter == '\n' && ++lines > kMostWorkerLines ? ' ' : letter;
  }
  return result;
}

void bound_texts(Json& reply) {
  if (auto* text = reply.get_ptr<std::string*>()) {
    if (!is_bounded(*text)) {
      *text = bounded(*text);
    }
    return;
  }
  if (auto* members = reply.get_ptr<Json::object_t*>();
      members != nullptr &&
      !std::ranges::all_of(*members, [](const auto& member) { return is_bounded(member.first); })) {
    Json::object_t renamed;
    for (auto& [key, value] : *members) {
      renamed.emplace(bounded(key), std::move(value));
    }
    *members = std::move(renamed);
  }
  if (reply.is_structured()) {
    std::ranges::for_each(reply, bound_texts);
  }
}

}  // namespace assay::harness
