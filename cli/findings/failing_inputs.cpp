#include "cli/findings/failing_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <numeric>
#include <optional>

namespace assay::cli {
namespace {

using harness::Condition;
using Relation = Condition::Relation;
using Members = std::vector<std::size_t>;

// Evidence is a log-likelihood ratio, less the log of the number of cuts that the fact offered.
constexpr double kFullEvidence = 12;
// With no more drawn failures than this, any cut will do that leaves out a case that held.
constexpr double kRareFailures = 3;
constexpr double kLeastGain = 1e-9;
// A cut keeps its distance from the failures, so it has few real choices.
constexpr double kMostChoices = 20;
constexpr int kMostSplits = 4;
// The cases that hold among this many outermost failures show how blurred the border is.
constexpr std::size_t kFailuresAtBorder = 6;
// Errors that differ by less than this factor are of one size.
constexpr double kOtherSize = 32;

/// Of cases that hold, of small errors and of large ones.
using Counts = std::array<double, 3>;

double log_likelihood(const Counts& counts) {
  const double total = std::accumulate(counts.begin(), counts.end(), 0.0);
  double sum = 0;
  for (const double count : counts) {
    sum += count > 0 ? count * std::log(count / total) : 0;
  }
  return sum;
}

/// How much better two parts explain the counts than the whole does.
double gain(const Counts& part, const Counts& whole) {
  const Counts rest = {whole[0] - part[0], whole[1] - part[1], whole[2] - part[2]};
  return log_likelihood(part) + log_likelihood(rest) - log_likelihood(whole);
}

/// Down to three digits, for people to read. Counts and codes stay as they are.
double rounded_down(double value) {
  constexpr double kLargestCount = 1e7;
  if (!std::isfinite(value) || (value == std::trunc(value) && std::abs(value) < kLargestCount)) {
    return value;
  }
  const double lower = value - (std::abs(value) / 128);
  return std::min(value, std::strtod(fmt::format("{:.2e}", lower).c_str(), nullptr));
}

/// The rarer a failure, the narrower its region: that can raise no more alarms than it recurs.
double least_evidence_for(const std::vector<Sample>& samples) {
  const auto drawn = static_cast<double>(std::ranges::count_if(
      samples, [](const Sample& sample) { return sample.fails && sample.is_seeded; }));
  return drawn <= kRareFailures ? -std::log(kMostChoices) : std::min(kFullEvidence, drawn / 2);
}

/// The cases whose fact, times the sign, is above the limit.
struct Cut {
  std::size_t fact;
  double sign;
  double limit;
  double evidence;
};

class Learner {
 public:
  Learner(const std::vector<std::string>& names, const std::vector<Sample>& samples)
      : names_(&names), samples_(&samples), least_evidence_(least_evidence_for(samples)) {}

  /// `narrowed` is set if any inputs are left out.
  std::vector<Region> regions_in(Members members, std::vector<Condition> where, int splits,
                                 bool& narrowed) const {
    if (failures_in(members).empty()) {
      narrowed = true;
      return {};
    }
    for (const Cut& cut : cuts_around_failures(members)) {
      members = side_of(cut, members, true);
      add_condition(where, cut, true);
      narrowed = true;
    }
    const Region whole{where, failures_in(members)};
    const std::optional<Cut> split = splits < kMostSplits ? best_split(members) : std::nullopt;
    if (!split) {
      return {whole};
    }
    std::vector<Region> parts;
    bool parts_narrowed = false;
    for (const bool above : {false, true}) {
      std::vector<Condition> own = where;
      add_condition(own, *split, above);
      std::ranges::move(
          regions_in(side_of(*split, members, above), own, splits + 1, parts_narrowed),
          std::back_inserter(parts));
    }
    const auto has_smaller_errors = [&](const Region& part) {
      return largest_error(part.failures) * kOtherSize < largest_error(whole.failures);
    };
    if (!parts_narrowed && std::ranges::none_of(parts, has_smaller_errors)) {
      return {whole};
    }
    narrowed = narrowed || parts_narrowed;
    return parts;
  }

 private:
  [[nodiscard]] const Sample& sample(std::size_t member) const { return (*samples_)[member]; }

  [[nodiscard]] Members failures_in(Members members) const {
    std::erase_if(members, [&](std::size_t member) { return !sample(member).fails; });
    return members;
  }

  [[nodiscard]] double largest_error(const Members& members) const {
    double largest = 0;
    for (const std::size_t member : members) {
      largest = std::max(largest, sample(member).error);
    }
    return largest;
  }

  [[nodiscard]] Members side_of(const Cut& cut, Members members, bool above) const {
    std::erase_if(members, [&](std::size_t member) {
      return (cut.sign * sample(member).facts[cut.fact] > cut.limit) != above;
    });
    return members;
  }

  /// A later condition on the same side of a fact is the narrower one.
  void add_condition(std::vector<Condition>& where, const Cut& cut, bool above) const {
    const auto is_floor = [](Relation relation) { return relation > Relation::equal; };
    const Relation strict = cut.sign > 0 ? Relation::above : Relation::below;
    const Relation opposite = cut.sign > 0 ? Relation::at_most : Relation::at_least;
    // Adding 0 turns -0 into 0.
    const Condition added{(*names_)[cut.fact], above ? strict : opposite,
                          (cut.sign * cut.limit) + 0.0};
    std::erase_if(where, [&](const Condition& earlier) {
      return earlier.fact == added.fact && is_floor(earlier.relation) == is_floor(added.relation);
    });
    where.push_back(added);
  }

  [[nodiscard]] double cost_of_choice(std::size_t fact, const Members& members) const {
    std::vector<double> values;
    for (const std::size_t member : members) {
      values.push_back(sample(member).facts[fact]);
    }
    std::ranges::sort(values);
    const auto repeats = std::ranges::unique(values);
    return std::log(std::clamp<double>(values.size() - repeats.size() - 1, 1, kMostChoices));
  }

  [[nodiscard]] double gain_of_leaving_out(const Cut& cut, const Members& members) const {
    const auto failures = static_cast<double>(failures_in(members).size());
    const auto left_out = static_cast<double>(side_of(cut, members, false).size());
    return gain({left_out, 0, 0}, {static_cast<double>(members.size()) - failures, failures, 0});
  }

  /// Leaves out cases beyond the outermost failure. Where failures and other cases mingle, the
  /// next seed's failures may lie further out, so the cut keeps its distance.
  [[nodiscard]] std::optional<Cut> cut_beyond_failures(std::size_t fact, double sign,
                                                       const Members& members) const {
    std::vector<double> failing;
    std::vector<double> holding;
    for (const std::size_t member : members) {
      (sample(member).fails ? failing : holding).push_back(sign * sample(member).facts[fact]);
    }
    std::ranges::sort(failing);
    std::ranges::sort(holding);
    const double inner = failing[std::min(kFailuresAtBorder, failing.size()) - 1];
    const auto beyond = std::ranges::lower_bound(holding, failing.front()) - holding.begin();
    const auto mingled = std::ranges::upper_bound(holding, inner) - holding.begin() - beyond;
    if (beyond == 0) {
      return std::nullopt;
    }
    Cut cut{fact, sign, rounded_down(holding[beyond - 1 - std::min(2 * mingled, beyond / 2)]), 0};
    const double gained = gain_of_leaving_out(cut, members);
    cut.evidence = gained - cost_of_choice(fact, members);
    return gained > kLeastGain ? std::optional(cut) : std::nullopt;
  }

  /// Among equals, the plainest fact wins.
  [[nodiscard]] std::optional<Cut> best_cut_beyond_failures(const Members& members) const {
    std::optional<Cut> best;
    for (std::size_t fact = 0; fact < names_->size(); ++fact) {
      for (const double sign : {1.0, -1.0}) {
        const std::optional<Cut> cut = cut_beyond_failures(fact, sign, members);
        if (cut && cut->evidence > (best ? best->evidence : least_evidence_)) {
          best = cut;
        }
      }
    }
    return best;
  }

  [[nodiscard]] std::vector<Cut> cuts_around_failures(const Members& members) const {
    std::vector<Cut> cuts;
    for (Members inside = members; const auto cut = best_cut_beyond_failures(inside);) {
      cuts.push_back(*cut);
      inside = side_of(*cut, inside, true);
    }
    // An early cut may only have stood in for the later ones.
    for (auto cut = cuts.begin(); cut != cuts.end();) {
      Members inside = members;
      for (const Cut& other : cuts) {
        inside = &other == &*cut ? inside : side_of(other, inside, true);
      }
      const bool is_idle =
          gain_of_leaving_out(*cut, inside) < std::max(least_evidence_, kLeastGain);
      cut = is_idle ? cuts.erase(cut) : cut + 1;
    }
    return cuts;
  }

  /// For a fault on two kinds of input, or with two sizes of error.
  [[nodiscard]] std::optional<Cut> best_split(Members members) const {
    const double large = largest_error(members) / kOtherSize;
    const auto kind_of = [&](std::size_t member) {
      return static_cast<int>(sample(member).fails) +
             static_cast<int>(sample(member).error > large);
    };
    Counts whole{};
    for (const std::size_t member : members) {
      ++whole.at(kind_of(member));
    }
    std::optional<Cut> best;
    for (std::size_t fact = 0; fact < names_->size(); ++fact) {
      const auto value_of = [&](std::size_t member) { return sample(member).facts[fact]; };
      const double cost = cost_of_choice(fact, members);
      std::ranges::sort(members, {}, value_of);
      Counts below{};
      for (std::size_t place = 1; place < members.size(); ++place) {
        ++below.at(kind_of(members[place - 1]));
        const double lower = value_of(members[place - 1]);
        const double upper = value_of(members[place]);
        const double gained = lower < upper ? gain(below, whole) : 0;
        const double evidence = gained - cost;
        if (gained > kLeastGain && evidence > (best ? best->evidence : least_evidence_)) {
          // The gap between the two goes to the side that is worse at the border.
          best = kind_of(members[place]) >= kind_of(members[place - 1])
                     ? Cut{fact, 1, rounded_down(lower), evidence}
                     : Cut{fact, -1, rounded_down(-upper), evidence};
        }
      }
    }
    return best;
  }

  const std::vector<std::string>* names_;
  const std::vector<Sample>* samples_;
  double least_evidence_;
};

}  // namespace

std::vector<Region> failing_regions(const std::vector<std::string>& names,
                                    const std::vector<Sample>& samples) {
  Members all(samples.size());
  std::iota(all.begin(), all.end(), 0);
  bool narrowed = false;
  return Learner(names, samples).regions_in(all, {}, 0, narrowed);
}

}  // namespace assay::cli
