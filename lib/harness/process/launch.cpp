#include "harness/process/launch.hpp"

#include <charconv>
#include <cstdlib>
#include <limits>
#include <string>

#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

int number_in(const char* variable, int lowest, int highest) {
  const std::string text = std::getenv(variable);
  const char* end = text.data() + text.size();
  int number = -1;
  if (std::from_chars(text.data(), end, number).ptr != end || number < lowest || number > highest) {
    throw Error("expected {} to be from {} to {} but received '{}'", variable, lowest, highest,
                text);
  }
  return number;
}

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

}  // namespace

std::optional<Launch> launch_in_environment() {
  if (!is_set("RANK") || !is_set("WORLD_SIZE")) {
    return std::nullopt;
  }
  const int size = number_in("WORLD_SIZE", 1, std::numeric_limits<int>::max());
  const int rank = number_in("RANK", 0, size - 1);
  if (!is_set("MASTER_ADDR") || !is_set("MASTER_PORT")) {
    throw Error(
        "RANK and WORLD_SIZE make this process a rank, which needs MASTER_ADDR and "
        "MASTER_PORT too");
  }
  return Launch{rank, size, is_set("LOCAL_RANK") ? number_in("LOCAL_RANK", 0, size - 1) : rank};
}

}  // namespace assay::harness
