#include "harness/case/facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <sstream>

#include "harness/case/regime.hpp"
#include "harness/case/windows.hpp"
#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

using Found = std::map<std::string, double>;
using Tensors = std::vector<const Operand*>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::string_view kUpstream = "upstream";
constexpr std::string_view kRegime = "regime";
constexpr std::string_view kEmptyWindows = "empty_windows";
// In the order of Condition::Relation.
constexpr std::array<std::string_view, 5> kRelations = {"<", "<=", "==", ">=", ">"};

constexpr std::array<std::string_view, 9> kOfOneGeometry = {
    "elements", "rank",    "shortest_dim", "longest_dim", "last_dim",
    "sizes",    "strided", "overlapping",  "gaps"};
constexpr std::array<std::string_view, 10> kOfSeveral = {
    "least_elements", "least_rank", "tensors",       "shapes", "dtypes",
    "repeated",       "broadcast",  "memory_orders", "within", "frozen"};
constexpr std::array<std::string_view, 10> kOfValues = {
    "non_finite",      "nan",     "inf",   "zero",  "negative_zero", "magnitude",
    "least_magnitude", "largest", "least", "digits"};

/// Whether a dim steps into the stretch of those inside it, as a sliding window does.
bool overlaps(const Shape& shape, const Layout& layout) {
  std::multimap<std::int64_t, std::int64_t> sizes_by_stride;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim] > 1 && layout.strides[dim] > 0) {
      sizes_by_stride.emplace(layout.strides[dim], shape[dim]);
    }
  }
  std::int64_t reach = 0;
  for (const auto& [stride, size] : sizes_by_stride) {
    if (stride <= reach) {
      return true;
    }
    reach += stride * (size - 1);
  }
  return false;
}

/// With 0 for a dim of size 1, whose stride means nothing.
Shape strides_in_use(const Operand& tensor) {
  Shape strides = tensor.layout ? tensor.layout->strides : row_major_strides(tensor.shape);
  for (std::size_t dim = 0; dim < strides.size(); ++dim) {
    strides[dim] = tensor.shape[dim] > 1 ? strides[dim] : 0;
  }
  return strides;
}

/// Whether the stretch of memory that it spans has more or fewer elements than it has.
bool has_gaps(const Operand& tensor) {
  const Shape strides = strides_in_use(tensor);
  std::int64_t span = 1;
  for (std::size_t dim = 0; dim < strides.size(); ++dim) {
    span += strides[dim] * (tensor.shape[dim] - 1);
  }
  return tensor.size() > 0 && span != tensor.size();
}

/// The bits from the first 1 of a finite number that is not zero to its last.
int digits_of(double value) {
  constexpr int kDigits = std::numeric_limits<double>::digits;
  const std::uint64_t leading_one = std::uint64_t{1} << (kDigits - 1);
  return kDigits - std::countr_zero(std::bit_cast<std::uint64_t>(value) | leading_one);
}

/// The tensors that one parameter holds in any call, or with an empty name those of all parameters.
Tensors tensors_of(const Case& test, std::string_view param) {
  Tensors tensors;
  const auto add_all = [&](std::span<const Operand> list) {
    for (const Operand& entry : list) {
      tensors.push_back(&entry);
    }
  };
  for_each_argument(test, [&](const std::string& name, const Value& value) {
    if (param.empty() || name == param) {
      add_all(operands_in(value));
    }
  });
  if (param == kUpstream) {
    add_all(test.upstream);
  }
  return tensors;
}

/// The least and the largest of some numbers.
struct Span {
  double least = kInfinity;
  double largest = -kInfinity;

  void add(double value) {
    least = std::min(least, value);
    largest = std::max(largest, value);
  }
};

double broadcast_elements(const std::set<Shape>& shapes) {
  Shape from_end;
  for (const Shape& shape : shapes) {
    from_end.resize(std::max(from_end.size(), shape.size()), 1);
    for (std::size_t back = 0; back < shape.size(); ++back) {
      from_end[back] = from_end[back] == 1 ? shape[shape.size() - 1 - back] : from_end[back];
    }
  }
  return std::accumulate(from_end.begin(), from_end.end(), 1.0, std::multiplies());
}

Found geometry_facts(const Tensors& tensors) {
  Span elements;
  Span ranks;
  std::set<std::int64_t> sizes;
  std::set<Shape> shapes;
  std::set<DType> dtypes;
  std::int64_t last_dim = 0;
  bool strided = false;
  bool overlapping = false;
  bool repeated = false;
  bool gaps = false;
  std::map<Shape, std::set<Shape>> strides_by_shape;
  std::size_t memory_orders = 0;
  for (const Operand* tensor : tensors) {
    elements.add(static_cast<double>(tensor->size()));
    ranks.add(static_cast<double>(tensor->rank()));
    sizes.insert(tensor->shape.begin(), tensor->shape.end());
    shapes.insert(tensor->shape);
    dtypes.insert(tensor->dtype);
    last_dim = std::max(last_dim, tensor->shape.empty() ? 1 : tensor->shape.back());
    strided = strided || (tensor->layout && !is_row_major(tensor->shape, *tensor->layout));
    overlapping = overlapping || (tensor->layout && overlaps(tensor->shape, *tensor->layout));
    repeated = repeated || !tensor->same_as.empty();
    gaps = gaps || has_gaps(*tensor);
    std::set<Shape>& strides = strides_by_shape[tensor->shape];
    strides.insert(strides_in_use(*tensor));
    memory_orders = std::max(memory_orders, strides.size());
  }
  Found found = {
      {"elements", std::max(0.0, elements.largest)},
      {"rank", std::max(0.0, ranks.largest)},
      {"shortest_dim", sizes.empty() ? 1 : *sizes.begin()},
      {"longest_dim", sizes.empty() ? 1 : *sizes.rbegin()},
      {"last_dim", last_dim},
      {"sizes", sizes.size()},
      {"strided", strided},
      {"overlapping", overlapping},
      {"gaps", gaps},
      {"memory_orders", memory_orders},
      {"least_elements", tensors.empty() ? 0 : elements.least},
      {"least_rank", tensors.empty() ? 0 : ranks.least},
      {"tensors", tensors.size()},
      {"shapes", shapes.size()},
      {"dtypes", dtypes.size()},
      {"repeated", repeated},
      {"within",
       std::ranges::any_of(tensors, [](const Operand* tensor) { return !tensor->within.empty(); })},
      {"frozen", std::ranges::any_of(tensors, &Operand::frozen)},
      {"broadcast", broadcast_elements(shapes)}};
  for (const DType dtype : kAllDTypes) {
    found.emplace(name_of(dtype), dtypes.contains(dtype));
  }
  return found;
}

Found value_facts(const Tensors& tensors) {
  Span values;
  Span magnitudes;
  bool nan = false;
  bool inf = false;
  bool zero = false;
  bool negative_zero = false;
  int digits = 0;
  const auto add_values = [&](const Array& array) {
    for (const double value : array.reals()) {
      if (std::isnan(value)) {
        nan = true;
        continue;
      }
      values.add(value);
      if (std::isinf(value)) {
        inf = true;
      } else if (value == 0) {
        zero = true;
        negative_zero = negative_zero || std::signbit(value);
      } else {
        magnitudes.add(std::abs(value));
        digits = std::max(digits, digits_of(value));
      }
    }
  };
  for (const Operand* tensor : tensors) {
    add_values(*tensor);
    if (tensor->grad) {
      add_values(*tensor->grad);
    }
  }
  return {{"non_finite", nan || inf},
          {"nan", nan},
          {"inf", inf},
          {"zero", zero},
          {"negative_zero", negative_zero},
          {"magnitude", std::max(0.0, magnitudes.largest)},
          {"least_magnitude", magnitudes.least},
          {"largest", values.largest},
          {"least", values.least},
          {"digits", digits}};
}

/// Of an argument that is a number or a list of them. The empty name is the number itself.
Found number_facts(const Value& value) {
  Span span;
  double count = 0;
  // So that every number has its place in the order.
  const auto add = [&](auto number) {
    const auto real = static_cast<double>(number);
    span.add(std::isnan(real) ? kInfinity : real);
    ++count;
  };
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    add(*integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    add(*real);
  } else if (const auto* integers = std::get_if<Integers>(&value)) {
    std::ranges::for_each(*integers, add);
  } else if (const auto* reals = std::get_if<Reals>(&value)) {
    std::ranges::for_each(*reals, add);
  }
  return {{"", span.largest},
          {"count", count},
          {"least", span.least},
          {"largest", span.largest},
          {"magnitude", std::max({0.0, span.largest, -span.least})}};
}

/// Of the dim that `dim` picks in the op's leading tensor.
Found dim_facts(const Case& test, double dim) {
  const Tensors leading = tensors_of(test, test.signature().dtype_param);
  const Shape shape = leading.empty() ? Shape() : leading.front()->shape;
  const auto rank = static_cast<double>(shape.size());
  const double position = dim < 0 ? dim + rank : dim;
  if (position < 0 || position >= rank) {
    return {{"size", 1}, {"from_end", 0}};
  }
  return {{"size", shape[static_cast<std::size_t>(position)]}, {"from_end", rank - 1 - position}};
}

std::string joined(std::string_view owner, std::string_view fact) {
  return fmt::format("{}{}{}", owner, owner.empty() || fact.empty() ? "" : ".", fact);
}

}  // namespace

std::vector<std::string> fact_names(const Signature& op) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view owner, const auto& facts) {
    for (const std::string_view fact : facts) {
      if (!owner.empty() || op.find_param(fact) == nullptr) {
        names.push_back(joined(owner, fact));
      }
    }
  };
  using List = std::vector<std::string_view>;
  const List dtypes = mapped(kAllDTypes, [](DType dtype) { return name_of(dtype); });
  add("", kOfOneGeometry);
  add("", kOfSeveral);
  add("", kOfValues);
  add("", dtypes);
  add("", List{"threads", "calls"});
  for (const Param& param : op.params) {
    if (!param.in_case) {
      continue;
    }
    if (param.holds_tensors()) {
      add(param.name, kOfOneGeometry);
      add(param.name, kOfSeveral);
      add(param.name, kOfValues);
      add(param.name, dtypes);
    } else if (param.is_list()) {
      add(param.name, List{"count", "least", "largest"});
    } else {
      add(param.name, param.name == "dim" ? List{"", "size", "from_end"} : List{"", "magnitude"});
    }
  }
  if (slides_windows(op)) {
    names.emplace_back(kEmptyWindows);
  }
  for (const Regime regime : kAllRegimes) {
    names.push_back(joined(kRegime, name_of(regime)));
  }
  if (op.differentiable()) {
    add(kUpstream, kOfOneGeometry);
    add(kUpstream, kOfValues);
  }
  return names;
}

double Facts::operator[](const std::string& name) {
  if (const auto known = found_.find(name); known != found_.end()) {
    return known->second;
  }
  const Signature& op = test_->signature();
  const std::string head = name.substr(0, name.find('.'));
  const Param* param = op.find_param(head);
  const std::string owner = param != nullptr || head == kUpstream || head == kRegime ? head : "";
  const std::string fact = name.substr(name.find('.') + 1);
  Found found;
  if (param != nullptr && !param->holds_tensors()) {
    const auto value = test_->args.find(head);
    found = number_facts(value == test_->args.end() ? Value() : value->second);
    if (head == "dim") {
      found.merge(dim_facts(*test_, found.at("")));
    }
  } else if (head == kRegime) {
    const std::vector<Regime> present = regimes_of(*test_);
    for (const Regime regime : kAllRegimes) {
      found.emplace(name_of(regime), std::ranges::count(present, regime));
    }
  } else if (name == kEmptyWindows && slides_windows(op)) {
    found = {{name, empty_window_share(*test_)}};
  } else if (name == "threads" || name == "calls") {
    found = {{"threads", test_->threads}, {"calls", test_->then.size() + 1}};
  } else if (std::ranges::count(kOfValues, fact) > 0) {
    found = value_facts(tensors_of(*test_, owner));
  } else {
    found = geometry_facts(tensors_of(*test_, owner));
  }
  for (const auto& [key, value] : found) {
    if (!owner.empty() || op.find_param(key) == nullptr) {
      found_.emplace(joined(owner, key), value);
    }
  }
  return found_.try_emplace(name, std::numeric_limits<double>::quiet_NaN()).first->second;
}

bool Condition::holds_for(double actual) const {
  const std::array holds = {(actual < value), actual <= value, actual == value, actual >= value,
                            (actual > value)};
  return holds.at(static_cast<std::size_t>(relation));
}

std::string Condition::text() const {
  return fmt::format("{} {} {}", fact, kRelations.at(static_cast<std::size_t>(relation)), value);
}

Condition condition_from_json(const Field& field) {
  std::istringstream words(field.text());
  std::string fact;
  std::string relation;
  std::string number;
  std::string rest;
  words >> fact >> relation >> number >> rest;
  const auto* found = std::ranges::find(kRelations, relation);
  char* end = nullptr;
  const double value = std::strtod(number.c_str(), &end);
  if (found == kRelations.end() || number.empty() || *end != '\0' || std::isnan(value) ||
      !rest.empty()) {
    field.fail_expecting(R"(a fact, one of < <= == >= > and a number, as in "a.rank > 2",)");
  }
  return {fact, static_cast<Condition::Relation>(found - kRelations.begin()), value};
}

bool meets(const Case& test, std::span<const Field> conditions) {
  Facts facts(test);
  return std::ranges::all_of(conditions, [&](const Field& text) {
    const Condition condition = condition_from_json(text);
    return condition.holds_for(facts[condition.fact]);
  });
}

}  // namespace assay::harness
