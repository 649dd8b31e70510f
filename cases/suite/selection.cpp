#include "cases/suite/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <string>

#include "harness/case/facts.hpp"
#include "harness/case/regime.hpp"

namespace assay::cases {
namespace {

using namespace harness;

using Mark = std::pair<std::string, Condition>;

std::vector<Mark> read_marks() {
  std::vector<Mark> marks;
  for (const char* mark : {"nan == 1", "zero == 1", "last_dim == 1", "last_dim > 32",
                           "longest_dim > 4096", "least_elements == 0", "rank > 2"}) {
    const Json text = mark;
    marks.emplace_back(mark, condition_from_json(Field(text)));
  }
  return marks;
}

/// A case with gradients shows the values too, so it has the forward features as well.
std::vector<std::string> features_of(const Case& test) {
  static const std::vector<Mark> kMarks = read_marks();
  std::vector<std::string> features = {std::string(name_of(test.dtype()))};
  for (const Regime regime : regimes_of(test)) {
    features.emplace_back(name_of(regime));
    if (regime == Regime::long_) {
      features.push_back(fmt::format("long {}", name_of(test.dtype())));
    }
  }
  Facts facts(test);
  for (const auto& [mark, condition] : kMarks) {
    if (condition.holds_for(facts[condition.fact]) &&
        (facts["elements"] > 2 || condition.value == 0)) {
      features.emplace_back(mark);
    }
  }
  for (std::size_t index = features.size(); !test.upstream.empty() && index-- > 0;) {
    features.push_back(features[index] + " backward");
  }
  return features;
}

}  // namespace

std::vector<std::size_t> most_varied(const std::vector<Case>& cases, std::size_t count) {
  std::vector<std::vector<std::string>> features(cases.size());
  std::ranges::transform(cases, features.begin(), features_of);
  std::vector<std::size_t> left(cases.size());
  std::iota(left.begin(), left.end(), 0);
  std::map<std::string, int> times_seen;
  const auto novelty = [&](std::size_t index) {
    double total = 0;
    for (const std::string& feature : features[index]) {
      total += std::ldexp(1, -3 * times_seen[feature]);
    }
    return total;
  };
  std::vector<std::size_t> chosen;
  while (!left.empty() && chosen.size() < count) {
    const auto best = std::ranges::max_element(left, {}, novelty);
    for (const std::string& feature : features[*best]) {
      ++times_seen[feature];
    }
    chosen.push_back(*best);
    left.erase(best);
  }
  return chosen;
}

}  // namespace assay::cases
