#include "ops/workarounds/families/reductions/product.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "ops/workarounds/mechanisms/inspect.hpp"
#include "ops/workarounds/mechanisms/widen.hpp"

namespace assay::ops::workarounds {
namespace {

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
Tensor as_f64_rows(const Tensor& t, int64_t dim) {
  return t.detach().movedim(dim, -1).to(at::kDouble, false, true, at::MemoryFormat::Contiguous);
}

std::span<double> row_of(const Tensor& rows, int64_t row) {
  const int64_t length = rows.size(-1);
  return {rows.data_ptr<double>() + (row * length), static_cast<size_t>(length)};
}

Tensor unbounded_products(const Tensor& t, int64_t dim) {
  const Tensor rows = as_f64_rows(t, dim);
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
  const Tensor factors = as_f64_rows(t, dim);
  const Tensor gradients = as_f64_rows(upstream, dim);
  for (int64_t row = 0; row < t.numel() / t.size(dim); ++row) {
    pull_back(row_of(factors, row), row_of(gradients, row));
  }
  return gradients.movedim(-1, dim);
}

/// libtorch's gradients, which it can differentiate again.
GradientFormula traced_cumprod(int64_t dim) {
  return [dim](const Tensor& g, const Tensor& x) {
    return gradient_by_autograd([dim](const Tensor& y) { return y.cumprod(dim); }, g, x);
  };
}

GradientFormula traced_product(int64_t dim) {
  return [dim](const Tensor& g, const Tensor& x) {
    return gradient_by_autograd([dim](const Tensor& y) { return y.prod(dim); }, g, x);
  };
}

Tensor careful_cumprod(const Tensor& t, int64_t dim) {
  const auto gradient = [dim](const Tensor& g, const Tensor& x) {
    return cumprod_gradient(x, dim, g).to(x.dtype());
  };
  return with_gradient([dim](const Tensor& x) { return x.cumprod(dim); },
                       differentiable_as(gradient, traced_cumprod(dim)), t);
}

/// In f64, without the dim.
Tensor careful_product(const Tensor& t, int64_t dim) {
  const auto gradient = [dim](const Tensor& g, const Tensor& x) {
    // A product is the last of the running products.
    const Tensor only_the_last = at::zeros_like(x);
    only_the_last.select(dim, -1).fill_(1);
    return g.unsqueeze(dim) * cumprod_gradient(x, dim, only_the_last);
  };
  return with_gradient([dim](const Tensor& x) { return unbounded_products(x, dim); },
                       differentiable_as(gradient, traced_product(dim)), t);
}

/// Products of this size can have lost nothing to the range, short of factors that are extreme
/// both ways, and leave room for an upstream gradient.
bool comfortably_in_range(const Tensor& products) {
  const double highest = products.scalar_type() == at::kDouble ? 0x1p960 : 0x1p96;
  return magnitudes_within(products, 1 / highest, highest);
}

/// `Unbounded` for a device: f64 mantissas near 1, and their powers of two.
struct Scaled {
  Tensor mantissas;
  Tensor exponents;

  static Scaled of(const Tensor& t) {
    const auto [mantissas, exponents] = at::frexp(t);
    return {mantissas, exponents.to(at::kDouble)};
  }

  Scaled operator*(const Scaled& other) const {
    return {mantissas * other.mantissas, exponents + other.exponents};
  }

  [[nodiscard]] Scaled at_end() const {
    return {mantissas.select(-1, -1), exponents.select(-1, -1)};
  }
  [[nodiscard]] Scaled flipped() const { return {mantissas.flip(-1), exponents.flip(-1)}; }

  /// In two steps, since the whole power may not be a double.
  [[nodiscard]] Tensor value() const {
    constexpr double kTwiceLargestExponent = 2046;
    const Tensor whole = exponents.clamp(-kTwiceLargestExponent, kTwiceLargestExponent);
    const Tensor half = (whole / 2).floor();
    return mantissas * half.exp2() * (whole - half).exp2();
  }
};

/// A mantissa is doubled wherever the running product would otherwise sink below 1/2.
Scaled running_products(const Tensor& rows) {
  const Scaled factors = Scaled::of(rows);
  const Tensor sunk = factors.mantissas.abs().log2().nan_to_num(0, 0, 0).cumsum(-1).round();
  const Tensor steps = at::constant_pad_nd(sunk, {1, 0}, 0).diff();
  return {(factors.mantissas / steps.exp2()).cumprod(-1), factors.exponents.cumsum(-1) + sunk};
}

/// Each factor's predecessor along the last dim, and 1 for the first.
Tensor shifted(const Tensor& rows) {
  return at::constant_pad_nd(rows, {1, 0}, 1).narrow(-1, 0, rows.size(-1));
}

/// `pull_back` for a device. Each round doubles the stretch of later gradients that each one holds.
Tensor pull_back_by_doubling(const Tensor& rows, const Tensor& upstream) {
  const auto ahead = [](const Tensor& t, int64_t distance) { return t.slice(-1, distance); };
  const Tensor after = upstream.clone(at::MemoryFormat::Contiguous);
  const int64_t length = rows.size(-1);
  Tensor links = ahead(rows, 1);
  for (int64_t reach = 1; reach < length; reach *= 2) {
    after.narrow(-1, 0, length - reach).add_(links * ahead(after, reach));
    if (2 * reach < length) {
      links = links.narrow(-1, 0, length - (2 * reach)) * ahead(links, reach);
    }
  }
  return shifted(rows).cumprod(-1) * after;
}

/// `function(rows)` in f64, for `t` with `dim` moved to the end. libtorch's gradients of products
/// wait for the device, to learn whether a factor is zero; `gradient` takes their place.
Tensor on_device_rows(UnaryFunction function, GradientFormula gradient, const Tensor& t,
                      int64_t dim) {
  const Tensor rows = at::atleast_1d(t).movedim(dim, -1).to(at::kDouble);
  const bool is_raised = is_half(t) && under_autocast(t);
  return with_gradient(function, std::move(gradient), rows)
      .to(is_raised ? at::kFloat : t.scalar_type());
}

Tensor device_product(const Tensor& t, Lanes lanes) {
  const auto multiply = [](const Tensor& rows) {
    return rows.size(-1) < 2 ? rows.prod(-1) : running_products(rows).at_end().value();
  };
  const auto gradient = [](const Tensor& g, const Tensor& rows) {
    const Scaled after = running_products(shifted(rows.flip(-1))).flipped();
    return (running_products(shifted(rows)) * after * Scaled::of(g.unsqueeze(-1))).value();
  };
  const int64_t dim = lanes.dim.value_or(0);
  const Tensor products = on_device_rows(multiply, differentiable_as(gradient, traced_product(-1)),
                                         lanes.dim ? t : t.reshape(-1), dim);
  return lanes.keepdim && t.dim() > 0 ? products.unsqueeze(dim) : products;
}

Tensor device_cumprod(const Tensor& t, int64_t dim) {
  const auto multiply = [](const Tensor& rows) { return rows.cumprod(-1); };
  const auto gradient = [](const Tensor& g, const Tensor& rows) {
    return pull_back_by_doubling(rows, g);
  };
  return on_device_rows(multiply, differentiable_as(gradient, traced_cumprod(-1)), t, dim)
      .movedim(-1, dim)
      .reshape(t.sizes());
}

}  // namespace

Tensor product_in_range(const Tensor& t, Lanes lanes) {
  if (works_blind(t)) {
    return device_product(t, lanes);
  }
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
  if (works_blind(t)) {
    return device_cumprod(t, dim);
  }
  const auto checked = [&](const Tensor& x) {
    const Tensor result = at::cumprod(x, dim);
    const bool divides = result.requires_grad() && x.numel() > 1;
    const bool retry = divides && may_inspect(x) && !comfortably_in_range(result);
    return retry ? careful_cumprod(x, dim) : result;
  };
  return widen_half(checked, t);
}

}  // namespace assay::ops::workarounds
