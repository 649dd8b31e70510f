#include "ops/workarounds/product.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "ops/workarounds/widen_extreme.hpp"

namespace assay::ops::workarounds {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// A real number with a double's digits and no end to its range.
class Unbounded {
 public:
  explicit Unbounded(double mantissa, int64_t exponent = 0)
      : mantissa_(mantissa), exponent_(exponent) {
    const double size = std::abs(mantissa);
    if (std::isfinite(size) && size != 0 && (size < 0x1p-400 || size > 0x1p400)) {
      int shift = 0;
      mantissa_ = std::frexp(mantissa, &shift);
      exponent_ += shift;
    }
  }

  Unbounded operator*(const Unbounded& other) const {
    return Unbounded(mantissa_ * other.mantissa_, exponent_ + other.exponent_);
  }

  Unbounded operator+(const Unbounded& other) const {
    if (mantissa_ == 0 || other.mantissa_ == 0) {
      return mantissa_ == 0 ? other : *this;
    }
    const int64_t common = std::max(exponent_, other.exponent_);
    return Unbounded(in_units_of(common) + other.in_units_of(common), common);
  }

  [[nodiscard]] double value() const { return in_units_of(0); }

 private:
  [[nodiscard]] double in_units_of(int64_t exponent) const {
    return exponent == exponent_ ? mantissa_ : std::scalbln(mantissa_, exponent_ - exponent);
  }

  double mantissa_;
  int64_t exponent_;
};

/// A copy in f64 whose lanes are adjacent in memory.
Tensor as_rows(const Tensor& t, int64_t dim) {
  return t.detach().movedim(dim, -1).to(at::kDouble, false, true, at::MemoryFormat::Contiguous);
}

std::span<double> row_of(const Tensor& rows, int64_t row) {
  const int64_t length = rows.size(-1);
  return {rows.data_ptr<double>() + (row * length), static_cast<size_t>(length)};
}

Tensor unbounded_products(const Tensor& t, int64_t dim) {
  const Tensor rows = as_rows(t, dim);
  const Tensor products = rows.new_empty(rows.sizes().slice(0, rows.dim() - 1));
  auto* results = products.data_ptr<double>();
  for (int64_t row = 0; row < products.numel(); ++row) {
    Unbounded product(1);
    for (const double factor : row_of(rows, row)) {
      product = product * Unbounded(factor);
    }
    results[row] = product.value();
  }
  return products;
}

/// Turns the gradients of a lane's running products into those of its factors.
void pull_back(std::span<const double> factors, std::span<double> gradients) {
  std::vector<Unbounded> before(factors.size(), Unbounded(1));
  for (size_t index = 1; index < factors.size(); ++index) {
    before[index] = before[index - 1] * Unbounded(factors[index - 1]);
  }
  Unbounded after(0);
  for (size_t index = factors.size(); index-- > 0;) {
    after = after + Unbounded(gradients[index]);
    gradients[index] = (before[index] * after).value();
    after = after * Unbounded(factors[index]);
  }
}

/// In f64.
Tensor cumprod_gradient(const Tensor& t, int64_t dim, const Tensor& upstream) {
  const Tensor factors = as_rows(t, dim);
  const Tensor gradients = as_rows(upstream, dim);
  for (int64_t row = 0; row < t.numel() / t.size(dim); ++row) {
    pull_back(row_of(factors, row), row_of(gradients, row));
  }
  return gradients.movedim(-1, dim);
}

struct Cumprod : torch::autograd::Function<Cumprod> {
  static Tensor forward(AutogradContext* context, const Tensor& t, int64_t dim) {
    context->save_for_backward({t});
    context->saved_data["dim"] = dim;
    return at::cumprod(t, dim);
  }

  static variable_list backward(AutogradContext* context, const variable_list& upstream) {
    const Tensor t = context->get_saved_variables()[0];
    const int64_t dim = context->saved_data["dim"].toInt();
    return {cumprod_gradient(t, dim, upstream[0]).to(t.dtype()), {}};
  }
};

/// In f64, without the dim.
Tensor careful_product(const Tensor& t, int64_t dim) {
  Tensor products = unbounded_products(t, dim);
  if (!t.requires_grad()) {
    return products;
  }
  // A product is the last of the running products.
  const Tensor only_the_last = at::zeros_like(t);
  only_the_last.select(dim, -1).fill_(1);
  const Tensor slopes = cumprod_gradient(t, dim, only_the_last);
  return with_gradient_of((t * slopes).sum(dim), products);
}

/// Products of this size can have lost nothing to the range, short of factors that are extreme
/// both ways, and leave room for an upstream gradient.
bool comfortably_in_range(const Tensor& products) {
  const double highest = products.scalar_type() == at::kDouble ? 0x1p960 : 0x1p96;
  return magnitudes_within(products, 1 / highest, highest);
}

}  // namespace

Tensor product_in_range(const Tensor& t, Lanes lanes) {
  const auto checked = [&](const Tensor& x) {
    Tensor result = lanes.dim ? at::prod(x, *lanes.dim, lanes.keepdim) : at::prod(x);
    if (!may_inspect(x) || lanes.length(x) < 2 || comfortably_in_range(result)) {
      return result;
    }
    const Tensor careful = careful_product(lanes.dim ? x : x.reshape(-1), lanes.dim.value_or(0));
    return careful.to(result.dtype()).reshape(result.sizes());
  };
  return widen_half<AutocastOn::kEveryDevice>(checked, t);
}

Tensor cumprod_without_division(const Tensor& t, int64_t dim) {
  const auto checked = [&](const Tensor& x) {
    const Tensor result = at::cumprod(x, dim);
    const bool divides = result.requires_grad() && x.numel() > 1;
    const bool retry = divides && may_inspect(x) && !comfortably_in_range(result);
    return retry ? Cumprod::apply(x, dim) : result;
  };
  return widen_half(checked, t);
}

}  // namespace assay::ops::workarounds
