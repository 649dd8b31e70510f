#pragma once

#include <optional>
#include <sstream>
#include <string>

namespace assay::cli {

struct Shard {
  /// From 1 to `count`.
  int number;
  int count;
};

/// Reads "I/N". Shard 0 is shard N, so that counting from 0 covers everything too.
inline std::optional<Shard> parse_shard(const std::string& text) {
  int number = -1;
  char slash = 0;
  int count = 0;
  std::istringstream stream(text);
  if (!(stream >> number >> slash >> count) || !stream.eof() || slash != '/' || count < 1 ||
      number < 0 || number > count) {
    return std::nullopt;
  }
  return Shard{number == 0 ? count : number, count};
}

}  // namespace assay::cli
