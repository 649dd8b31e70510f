#include "cases/suite/random_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "cases/suite/sampling.hpp"

namespace assay::cases {
namespace {

using Experiments = std::vector<Experiment>;

constexpr std::int64_t kDraws = 1 << 16;
// Enough for 66 draws beyond four standard deviations.
constexpr std::int64_t kNormalDraws = 1 << 20;

Operand filled(DType dtype, Shape shape, const Reals& values) {
  return {Array::of(dtype, std::move(shape), values)};
}

std::int64_t code(DType dtype) { return static_cast<std::int64_t>(dtype); }

Arguments shaped(bool like, DType dtype, const Shape& shape) {
  if (like) {
    return {{"t", Operand{Array::zeros(dtype, shape)}}};
  }
  return {{"shape", shape}, {"dtype", code(dtype)}};
}

void expect_independent_neighbours(Sample& sample, double median, double slack) {
  const Reals& x = sample.values();
  sample.expect_share("pairs with both below the median", sample.size() / 2, {0.25, slack},
                      [&](auto i) { return std::max(x[2 * i], x[(2 * i) + 1]) < median; });
}

template <bool Like>
Experiments uniform(DType dtype) {
  const auto judge_run = [dtype](Sample& sample) {
    const Reals& x = sample.values();
    sample.expect(std::ranges::all_of(x, [](double value) { return value >= 0 && value < 1; }),
                  "all values lie in [0, 1)");
    const double step = ulp_at(dtype, 0.5);
    for (const double edge : {0x1p-6, 0.125, 0.25, 0.5, 0.75, 0.875, 1 - 0x1p-6}) {
      sample.expect_share(fmt::format("values below {}", edge), sample.size(), {edge, step},
                          [&](auto i) { return x[i] < edge; });
    }
    expect_independent_neighbours(sample, 0.5, step);
  };
  const Shape shape = {4, kDraws / 4};
  return {{shaped(Like, dtype, shape), dtype, shape, judge_run}};
}

double normal_tail(double edge) { return std::erfc(edge / std::numbers::sqrt2) / 2; }

template <bool Like>
Experiments normal(DType dtype) {
  const auto judge_run = [dtype](Sample& sample) {
    const Reals& x = sample.values();
    sample.expect(std::ranges::all_of(x, [](double value) { return std::abs(value) < 10; }),
                  "all values are within 10 of zero");
    for (const double edge : {0.5, 1.0, 2.0, 3.0, 3.5, 4.0}) {
      const double tail = normal_tail(edge);
      const double slack = normal_tail(edge - (2 * ulp_at(dtype, edge))) - tail;
      sample.expect_share(fmt::format("values above {}", edge), sample.size(), {tail, slack},
                          [&](auto i) { return x[i] > edge; });
      sample.expect_share(fmt::format("values beyond ±{}", edge), sample.size(),
                          {2 * tail, 2 * slack}, [&](auto i) { return std::abs(x[i]) > edge; });
    }
    expect_independent_neighbours(sample, 0, ulp_at(dtype, 1));
  };
  const Shape shape = {4, kNormalDraws / 4};
  return {{shaped(Like, dtype, shape), dtype, shape, judge_run}};
}

Experiments bernoulli(DType dtype) {
  // Each is exact in every dtype; 2^-10 is finer than the steps of a uniform draw in bf16.
  static const Reals chances = {0, 0x1p-10, 0.25, 0.5, 1 - 0x1p-8, 1};
  const auto judge_run = [](Sample& sample) {
    const Reals& x = sample.values();
    sample.expect(std::ranges::all_of(x, [](double value) { return value == 0 || value == 1; }),
                  "all values are 0 or 1");
    for (std::size_t column = 0; column < chances.size(); ++column) {
      sample.expect_share(fmt::format("ones at p = {}", chances[column]), kDraws, {chances[column]},
                          [&](auto row) { return x[(row * chances.size()) + column] == 1; });
    }
  };
  const Shape shape = {kDraws, std::ssize(chances)};
  return {{{{"t", filled(dtype, shape, chances)}}, dtype, shape, judge_run}};
}

/// The range is split into `parts` of equal width.
Experiment integers_between(DType dtype, std::int64_t low, std::int64_t high, int parts) {
  const auto judge_run = [=](Sample& sample) {
    const Reals& x = sample.values();
    const auto width = static_cast<double>(high - low);
    const auto part_of = [&](double value) {
      return std::floor((value - static_cast<double>(low)) * parts / width);
    };
    const auto in_range = [&](double value) {
      return value == std::floor(value) && part_of(value) >= 0 && part_of(value) < parts;
    };
    sample.expect(std::ranges::all_of(x, in_range), "all values are whole and in [low, high)");
    for (int part = 0; part < parts; ++part) {
      sample.expect_share(fmt::format("values in part {} of {} of the range", part + 1, parts),
                          kDraws, {1.0 / parts}, [&](auto i) { return part_of(x[i]) == part; });
    }
  };
  return {{{"low", low}, {"high", high}, {"shape", Shape{kDraws}}, {"dtype", code(dtype)}},
          dtype,
          {kDraws},
          judge_run};
}

Experiments randint(DType dtype) {
  Experiments experiments = {integers_between(dtype, -3, 4, 7)};
  if (info(dtype).digits > 30) {
    // A remainder of 32 random bits would favour the first third of this range.
    experiments.push_back(integers_between(dtype, -(1L << 31), 1L << 30, 3));
  }
  return experiments;
}

Experiments randperm(DType dtype) {
  const std::int64_t n = dtype == DType::bf16 ? 256 : 2048;
  const auto judge_run = [n](Sample& sample) {
    const Reals& x = sample.values();
    Reals sorted = x;
    std::ranges::sort(sorted);
    Reals counting(n);
    std::iota(counting.begin(), counting.end(), 0);
    sample.expect(sorted == counting, "every value below n comes once");
    // Disjoint pairs of a uniform permutation rise independently of one another.
    sample.expect_share("rising neighbours", n / 2, {0.5},
                        [&](auto i) { return x[2 * i] < x[(2 * i) + 1]; });
    sample.expect_share("rising pairs across the halves", n / 2, {0.5},
                        [&](auto i) { return x[i] < x[i + (n / 2)]; });
  };
  return {{{{"n", n}, {"dtype", code(dtype)}}, dtype, {n}, judge_run}};
}

Arguments multinomial_arguments(Operand probs, std::int64_t samples, bool replacement) {
  return {{"probs", std::move(probs)},
          {"num_samples", samples},
          {"replacement", std::int64_t{replacement}}};
}

Experiments multinomial(DType dtype) {
  static const Reals weights = {1, 0, 2, 5};
  static constexpr double kTotal = 8;
  static constexpr std::int64_t kCategories = 4096;
  const auto by_weight = [](Sample& sample) {
    for (std::int64_t category = 0; category < std::ssize(weights); ++category) {
      const auto hits = std::ranges::count(sample.values(), category);
      sample.expect_count(fmt::format("draws of category {}", category), hits, kDraws,
                          {weights[category] / kTotal});
    }
  };
  // A running total in a half type would stall long before the last category.
  const auto spread_over_many = [](Sample& sample) {
    const Reals& x = sample.values();
    sample.expect_share("draws from the last quarter", kDraws, {0.25},
                        [&](auto i) { return x[i] >= 0.75 * kCategories && x[i] < kCategories; });
    sample.expect_share("draws of odd categories", kDraws, {0.5},
                        [&](auto i) { return std::fmod(x[i], 2) == 1; });
  };
  const auto without_replacement = [](Sample& sample) {
    const Reals& x = sample.values();
    const std::int64_t rows = sample.size() / 2;
    const auto is_pair = [&](std::int64_t row, double first, double second) {
      return x[2 * row] == first && x[(2 * row) + 1] == second;
    };
    for (std::int64_t first = 0; first < std::ssize(weights); ++first) {
      for (std::int64_t second = 0; second < std::ssize(weights); ++second) {
        const double left = first == second ? 0 : weights[second] / (kTotal - weights[first]);
        sample.expect_share(fmt::format("draws of {} and then {}", first, second), rows,
                            {weights[first] / kTotal * left},
                            [&](auto row) { return is_pair(row, first, second); });
      }
    }
  };
  const std::int64_t rows = kDraws / 4;
  return {{multinomial_arguments(filled(dtype, {4}, weights), kDraws, true),
           DType::i64,
           {kDraws},
           by_weight},
          {multinomial_arguments(filled(dtype, {kCategories}, {1}), kDraws, true),
           DType::i64,
           {kDraws},
           spread_over_many},
          {multinomial_arguments(filled(dtype, {rows, 4}, weights), 2, false),
           DType::i64,
           {rows, 2},
           without_replacement}};
}

/// The last dim has two elements, which share their result if `by_channel`.
Experiment dropping(DType dtype, double p, bool training, bool by_channel) {
  static constexpr double kInput = 3;
  const double dropped = training ? p : 0;
  const auto judge_run = [=](Sample& sample) {
    const Reals& x = sample.values();
    const double survivor = kInput / (1 - dropped);
    const double margin = 2 * ulp_at(dtype, survivor);
    const auto zero_or_scaled = [&](double value) {
      return value == 0 || std::abs(value - survivor) <= margin;
    };
    sample.expect(std::ranges::all_of(x, zero_or_scaled), "survivors are scaled by 1/(1-p)");
    const std::int64_t pairs = sample.size() / 2;
    sample.expect_share("dropped elements", pairs, {dropped},
                        [&](auto i) { return x[2 * i] == 0; });
    sample.expect_share("pairs of which one is dropped", pairs,
                        {by_channel ? 0 : 2 * dropped * (1 - dropped)},
                        [&](auto i) { return x[2 * i] != x[(2 * i) + 1]; });
    const Array* gradient = sample.outcome().find("grad.input");
    sample.expect(gradient != nullptr && gradient->reals() == x,
                  "the gradient is masked and scaled like the result");
  };
  const Operand input = filled(dtype, {64, kDraws / 128, 2}, {kInput});
  return {{{"input", input}, {"p", p}, {"training", std::int64_t{training}}},
          dtype,
          input.shape,
          judge_run,
          dropped > 0 && dropped < 1,
          {input}};
}

template <bool ByChannel>
Experiments dropout(DType dtype) {
  Experiments experiments = {dropping(dtype, 0.5, /*training=*/false, ByChannel)};
  for (const double p : {0.0, 0.002, 0.3, 0.9, 1.0}) {
    experiments.push_back(dropping(dtype, p, /*training=*/true, ByChannel));
  }
  return experiments;
}

}  // namespace

void check_random_op(Session& session) {
  static const std::map<std::string_view, Experiments (*)(DType)> experiments_of = {
      {"uniform", uniform<false>},
      {"uniform_like", uniform<true>},
      {"normal", normal<false>},
      {"normal_like", normal<true>},
      {"coin_tosses", bernoulli},
      {"integers", randint},
      {"permutations", randperm},
      {"categories", multinomial},
      {"dropped_elements", dropout<false>},
      {"dropped_channels", dropout<true>}};
  const std::string& name = session.op().declaration["generator"].text();
  for (const DType dtype : session.op().dtypes) {
    if (session.wants(dtype) && !session.should_stop()) {
      for (const Experiment& experiment : experiments_of.at(name)(dtype)) {
        run_experiment(session, experiment);
      }
    }
  }
}

}  // namespace assay::cases
