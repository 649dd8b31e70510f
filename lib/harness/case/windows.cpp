#include "harness/case/windows.hpp"

#include <algorithm>
#include <limits>

namespace assay::harness {
namespace {

// Windows are counted one by one, and products of two such numbers fit an i64.
constexpr std::int64_t kLargestSize = 1 << 24;
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

/// Empty if the call has no such argument.
Integers integers_of(const Case& test, const std::string& name) {
  const auto found = test.args.find(name);
  if (found == test.args.end()) {
    return {};
  }
  if (const auto* one = std::get_if<std::int64_t>(&found->second)) {
    return {*one};
  }
  if (const auto* tensor = std::get_if<Operand>(&found->second)) {
    return tensor->shape;
  }
  const auto* several = std::get_if<Integers>(&found->second);
  return several == nullptr ? Integers() : *several;
}

/// The windows along one dim.
struct Slide {
  std::int64_t extent;
  std::int64_t taps;
  std::int64_t stride;
  std::int64_t padding;
  std::int64_t dilation;

  [[nodiscard]] std::int64_t span() const { return ((taps - 1) * dilation) + 1; }

  [[nodiscard]] std::int64_t count(bool ceil_mode) const {
    const std::int64_t room = extent + (2 * padding) - span() + (ceil_mode ? stride - 1 : 0);
    const std::int64_t last = room < 0 ? -1 : room / stride;
    return ceil_mode && last * stride >= extent + padding ? last : last + 1;
  }

  [[nodiscard]] bool meets_image(std::int64_t window) const {
    const std::int64_t start = (window * stride) - padding;
    const std::int64_t tap = start >= 0 ? 0 : (dilation - 1 - start) / dilation;
    return tap < taps && start + (tap * dilation) < extent;
  }
};

}  // namespace

bool slides_windows(const Signature& op) {
  return op.find_param("dilation") != nullptr && op.find_param("output_size") == nullptr;
}

double empty_window_share(const Case& test) {
  const bool is_transposed = test.args.contains("output_padding");
  const Integers strides = integers_of(test, "stride");
  const std::array lists = {
      integers_of(test, "input"),
      integers_of(test, test.args.contains("weight") ? "weight" : "kernel_size"),
      strides,
      integers_of(test, "padding"),
      integers_of(test, "dilation"),
      is_transposed ? integers_of(test, "output_padding") : Integers(strides.size())};
  const auto is_unusable = [&](const Integers& list) {
    return list.size() < strides.size() ||
           std::ranges::any_of(
               list, [](std::int64_t size) { return size < 0 || size > kLargestSize; });
  };
  if (std::ranges::any_of(lists, is_unusable)) {
    return kUnknown;
  }
  double meeting = 1;
  for (std::size_t back = 1; back <= strides.size(); ++back) {
    const auto at = [&](std::size_t list) { return lists.at(list)[lists.at(list).size() - back]; };
    Slide slide{at(0), at(1), at(2), at(3), at(4)};
    if (slide.stride == 0 || slide.dilation == 0) {
      return kUnknown;
    }
    const std::int64_t count =
        is_transposed ? slide.extent : slide.count(integers_of(test, "ceil_mode") == Integers{1});
    if (is_transposed) {
      slide.extent = ((count - 1) * slide.stride) - (2 * slide.padding) + slide.span() + at(5);
    }
    std::int64_t met = 0;
    for (std::int64_t window = 0; window < count; ++window) {
      met += slide.meets_image(window) ? 1 : 0;
    }
    meeting *= count > 0 ? static_cast<double>(met) / static_cast<double>(count) : 1;
  }
  return 1 - meeting;
}

}  // namespace assay::harness
