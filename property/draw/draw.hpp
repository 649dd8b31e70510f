#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "property/draw/domain.hpp"
#include "property/draw/generate.hpp"
#include "property/draw/rng.hpp"

namespace assay::property {

/// Whether an op sums over an axis, which makes it one that `long` may stretch.
enum class Reduced : std::uint8_t { never, in_backward, always };

/// What an op allows for one of its sizes.
struct Axis {
  /// 0 allows empty tensors.
  std::int64_t min = 0;
  /// The largest ordinary size.
  std::int64_t max = 5;
  /// The largest size in any regime. Below 15, `threshold` passes the axis by.
  std::int64_t cap = std::int64_t{1} << 40;
  Reduced reduced = Reduced::never;
  /// A batch is 1 more often than other sizes are.
  bool batch = false;
  /// The largest size under an aim, which `cap` does not bind unless it is below 15.
  std::int64_t aimed_cap = std::int64_t{1} << 40;
  /// It is no dim of the op's main tensor, as the columns of a matrix product are not.
  bool apart = false;

  [[nodiscard]] bool is_wide() const { return cap >= 15; }
};

/// An `aimed_cap` for an axis that costs its square, or a call for each step.
inline constexpr std::int64_t kCostlyAxis = 259;

/// What an op allows for a shape whose axes are all alike.
struct Ranks {
  int min = 0;
  int max = 5;
  Axis each = {};
};

struct ShapeAndDim {
  Shape shape;
  /// As an argument: negative half of the time.
  std::int64_t dim;
  /// As an index into `shape`; 0 for rank 0.
  std::size_t axis;
};

/// The source of all that varies in a case. It knows the regimes, so that generators need not.
/// Draw in statements or braced lists: the order of a function's arguments is the compiler's.
class Draw {
 public:
  /// The regimes of one case: the target's, and any that are combined with it.
  using Regimes = std::set<Regime>;

  /// `huge` lets the long axis pass 2^24.
  Draw(const Target& target, Scale scale, Regimes regimes, Rng rng, bool huge);

  [[nodiscard]] const Signature& op() const { return *target_.op; }
  [[nodiscard]] DType dtype() const { return target_.dtype; }
  [[nodiscard]] bool backward() const { return target_.direction != Direction::forward; }
  [[nodiscard]] bool tiny() const { return scale_ == Scale::tiny; }
  [[nodiscard]] bool in(Regime regime) const { return regimes_.contains(regime); }
  [[nodiscard]] const Aim& aim() const { return target_.aim; }
  [[nodiscard]] bool aimed() const { return aim().kind != Aim::Kind::none; }
  [[nodiscard]] bool aims_at(Aim::Kind kind) const { return aim().kind == kind; }

  /// Both ends are included. Shrinks towards the value nearest to 0.
  std::int64_t integer(std::int64_t low, std::int64_t high);
  /// Shrinks towards false. A plain aim takes the likelier answer.
  bool percent(int chance);
  bool flag() { return percent(50); }
  /// Shrinks towards the first.
  template <class T>
  T one_of(std::initializer_list<T> items) {
    return items.begin()[integer(0, std::ssize(items) - 1)];
  }
  /// `value`, or now and then an absent argument.
  Value maybe(Value value);
  /// A dim of a tensor of this rank, negative half of the time. Rank 0 takes 0 and -1.
  std::int64_t dim(std::size_t rank);
  /// An integer argument near a limit of i32 or i64, or of the sum of two.
  std::int64_t far_integer();
  /// `index` into `count` items, counted from the end half of the time.
  std::int64_t either_end(std::int64_t index, std::int64_t count);
  /// 0 to count - 1 in any order.
  Integers permutation(std::int64_t count);

  /// The largest product of the main sizes that the reference can afford under an aim.
  void allow_work(std::int64_t product) { work_ = product; }
  /// An op's main sizes, drawn together: the regimes pick among them and bound their product. An
  /// aim settles those of the first call.
  Shape shape_of(const std::vector<Axis>& axes);
  /// `shape_of` for structured bindings.
  template <std::size_t Count>
  std::array<std::int64_t, Count> sizes(const Axis (&axes)[Count]) {
    std::array<std::int64_t, Count> drawn{};
    std::ranges::copy(shape_of({axes, axes + Count}), drawn.begin());
    return drawn;
  }
  /// A side size, small in every regime: a kernel, a number of groups.
  std::int64_t size(std::int64_t min, std::int64_t max);
  /// The number of tensors in a list: a side size, unless the aim is a long list.
  std::int64_t list_length(std::int64_t min, std::int64_t max);
  /// An aim at a high rank passes a `max` of 3 or more, unless that is `min` too.
  std::size_t rank(int min, int max);
  /// The number of dims before the last two. The first choice is the commonest.
  std::size_t batch_rank(std::initializer_list<int> choices);
  /// The one of `count` axes that the op runs along.
  std::int64_t axis(std::int64_t count);
  /// Keeps later choices in their places when a rank shrinks.
  void skip_choices(std::int64_t count);
  Shape shape(const Ranks& ranks = {});
  /// A shape and one of its dims, which follows `along`.
  ShapeAndDim shape_and_dim(const Ranks& ranks = {},
                            const Axis& along = {.reduced = Reduced::always});
  /// A shape that broadcasts to `shape`: often the same, else with sizes of 1 or fewer dims.
  Shape partner(const Shape& shape);

  /// In the target's dtype, unless another is given.
  Operand tensor(const Shape& shape, const Domain& domain = {}, std::optional<DType> given = {});
  /// Values from 0 to count - 1, with repeats.
  Operand indices(const Shape& shape, std::int64_t count, DType dtype = DType::i64);
  /// The target's dtype, or now and then another that the op supports.
  DType mixed_dtype();
  /// Whether one call may mix this dtype with the target's.
  [[nodiscard]] bool mixes_with(DType other) const;
  /// Draw tensors first: some scalars are their values, or neighbours of those.
  double scalar(const Domain& domain = {});

  /// The argument is never expanded, which would overwrite values: sorted or distinct ones, say.
  void keep_values(const std::string& name) { notes_.keep_values.insert(name); }
  /// The argument gets no layout at all.
  void keep_row_major(const std::string& name) { notes_.keep_row_major.insert(name); }
  /// Adds a further call: see `Case::then`.
  void then(Arguments replaced) { notes_.then.push_back(std::move(replaced)); }
  /// See `Case::joins`.
  void joins(Integers first_calls) { notes_.joins = std::move(first_calls); }

  /// What a generator has said besides the arguments that it returns.
  struct Notes {
    std::set<std::string, std::less<>> keep_values;
    std::set<std::string, std::less<>> keep_row_major;
    std::vector<Arguments> then;
    Integers joins;
    /// The main sizes, if they are as the aim asks, and the axis that the op runs along.
    std::optional<Shape> aimed_sizes;
    std::int64_t aimed_axis = -1;
    bool broadcasts = false;
    bool mixes_dtypes = false;
    bool has_limits = false;
  };
  Notes& notes() { return notes_; }

  /// Whether the tensors are large enough for libtorch to split work between threads.
  [[nodiscard]] bool past_grain() const { return past_grain_; }

 private:
  /// Whether a regime reworks the tensor with this number: all tensors, or only one.
  [[nodiscard]] bool reworks(Regime regime, std::int64_t tensor_number) const;
  Shape regime_sizes(const std::vector<Axis>& axes);
  Rng next_stream() { return rng_.fork(streams_++); }

  Target target_;
  Scale scale_;
  Regimes regimes_;
  Rng rng_;
  bool huge_;
  bool past_grain_ = false;
  bool stretched_ = false;
  bool has_main_sizes_ = false;
  std::int64_t work_ = 2'500'000;
  std::uint64_t streams_ = 0;
  std::int64_t tensors_ = 0;
  std::vector<double> seen_;
  Notes notes_;
};

}  // namespace assay::property
