// Of the family linalg: Einstein sums, and grouped and scaled matrix products.

#include <map>
#include <vector>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/products/einsum.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops {
namespace {

std::string letters_of(IntArrayRef labels, Name name) {
  check_between(labels, 0, 'z' - 'a', name);
  std::string letters;
  for (const int64_t label : labels) {
    letters += static_cast<char>('a' + label);
  }
  return letters;
}

/// libtorch would broadcast a size of 1.
void check_labelled(const Tensor& t, IntArrayRef labels, std::map<int64_t, int64_t>& sizes,
                    Name name) {
  const IntArrayRef shape = t.defined() ? t.sizes() : IntArrayRef();
  require(labels.size() == shape.size(), "expected ", name, " to have ", shape.size(),
          " entries but received ", labels);
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    const int64_t size = sizes.try_emplace(labels[dim], shape[dim]).first->second;
    require(size == shape[dim], "expected the size ", size, " for label ", labels[dim], " of ",
            name, " but received shape ", shape);
  }
}

}  // namespace

Tensor einsum(const Tensor& a, IntArrayRef a_labels, const Tensor& b, IntArrayRef b_labels,
              IntArrayRef labels) {
  check_same_float(b, a, "b");
  std::map<int64_t, int64_t> sizes;
  check_labelled(a, a_labels, sizes, "a_labels");
  check_labelled(b, b_labels, sizes, "b_labels");
  for (const int64_t label : labels) {
    require(sizes.erase(label) == 1,
            "expected labels to be distinct ones of the operands but received ", labels);
  }
  return workarounds::einsum(a, b,
                             {letters_of(a_labels, "a_labels"), letters_of(b_labels, "b_labels"),
                              letters_of(labels, "labels")});
}

/// libtorch's own takes only rows of a multiple of 16 bytes, and no f64.
Tensor grouped_matmul(const Tensor& a, const Tensor& b, const Tensor& ends) {
  check_rank(a, 2, 2, "a");
  check_rank(b, 3, 3, "b");
  check_positive(b.size(0), "the number of groups");
  check_dtype(ends, kI32, "ends");
  check_shape(ends, {b.size(0)}, "ends");
  std::vector<int64_t> heights;
  int64_t start = 0;
  for_each_host_index(ends.cpu(), [&](int64_t end) {
    const bool is_last = std::ssize(heights) + 1 == b.size(0);
    check_between(end, is_last ? a.size(0) : start, a.size(0), {"ends", std::ssize(heights)});
    heights.push_back(end - start);
    start = end;
  });
  std::vector<Tensor> products = a.split_with_sizes(heights);
  const std::vector<Tensor> factors = b.unbind();
  for (size_t group = 0; group < products.size(); ++group) {
    products[group] = ops::matmul(products[group], factors[group]);
  }
  return at::cat(products);
}

Tensor scaled_matmul(const Tensor& a, const Tensor& b, const Tensor& scale_a, const Tensor& scale_b,
                     ScalarType dtype) {
  check_rank(a, 2, 2, "a");
  check_rank(b, 2, 2, "b");
  check_dtype(b, kF8e4m3 | kF8e5m2, "b");
  check_dtype(scale_a, kF32, "scale_a");
  check_dtype(scale_b, kF32, "scale_b");
  check_dtype(dtype, kF16 | kBf16 | kF32, "dtype");
  if (scale_a.dim() > 0 || scale_b.dim() > 0) {
    check_shape(scale_a, {a.size(0), 1}, "scale_a");
    check_shape(scale_b, {1, b.size(1)}, "scale_b");
  } else if (!workarounds::workarounds_enabled()) {
    return at::_scaled_mm(a, b, scale_a, scale_b, {}, {}, dtype);
  }
  // The CPU's kernel has no scales for rows, and CUDA's takes only sizes that 16 divides.
  return (ops::matmul(a.to(at::kFloat), b.to(at::kFloat)) * scale_a * scale_b).to(dtype);
}

}  // namespace assay::ops
