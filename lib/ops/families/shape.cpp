#include "ops/workarounds/families/movement/shape.hpp"

#include <c10/util/accumulate.h>
#include <c10/util/safe_numerics.h>

#include <algorithm>
#include <array>
#include <bit>

#include "ops/checks/checks.hpp"
#include "ops/checks/explain.hpp"
#include "ops/declarations.hpp"
#include "ops/workarounds/families/movement/tensor.hpp"

namespace assay::ops {
namespace {

constexpr int64_t kLargestInt64 = std::numeric_limits<int64_t>::max();

/// Whether no size is below -1, and together they have too few bits to overflow a byte count.
bool is_plainly_small(IntArrayRef shape) {
  constexpr int kMostBits = 56;
  int64_t bits = 0;
  for (const int64_t size : shape) {
    bits += std::bit_width((static_cast<uint64_t>(size) + 1) | 1U);
  }
  return bits <= kMostBits;
}

/// `check_sizes` for a shape in which -1 asks libtorch for the size.
void check_sizes_or_inferred(IntArrayRef shape) {
  if (is_plainly_small(shape)) [[likely]] {
    return;
  }
  at::DimVector sizes;
  for (const int64_t size : shape) {
    sizes.push_back(size == -1 ? 1 : size);
  }
  check_sizes(sizes, "shape");
}

/// Spares sizes or strides that are known to be -1 or more the range check of libtorch's header.
c10::SymIntArrayRef checked(IntArrayRef values) { return c10::fromIntArrayRefUnchecked(values); }

void explain_reshape(const Tensor& t, IntArrayRef shape) {
  const auto inferred = std::ranges::count(shape, -1);
  require(inferred <= 1, "expected shape to have at most one -1 but received ", shape);
  const int64_t given = std::abs(c10::multiply_integers(shape));
  require(inferred == 0 || given > 0, "expected shape to have no 0 beside a -1 but received ",
          shape);
  require(inferred == 0 ? given == t.numel() : t.numel() % given == 0, "expected shape to hold ",
          t.numel(), " elements but received ", shape);
}

/// `at::cat`, for tensors that `name_of` names by their position.
Tensor concatenate(TensorList tensors, int64_t dim, c10::function_ref<Name(int64_t)> name_of) {
  const auto explain = [&] {
    std::vector<int64_t> shape;
    for (int64_t i = 0; i < std::ssize(tensors); ++i) {
      const Tensor& t = tensors[i];
      check_min_rank(t, 1, name_of(i));
      // PyTorch skips an empty vector, whatever the other shapes are.
      if (t.dim() == 1 && t.numel() == 0) {
        continue;
      }
      if (shape.empty()) {
        shape = t.sizes().vec();
      }
      check_rank(t, std::ssize(shape), std::ssize(shape), name_of(i));
      const int64_t axis = check_dim(dim, t.dim(), "dim");
      shape[axis] = t.size(axis);
      check_shape(t, shape, name_of(i));
    }
  };
  return explaining_failure([&] { return at::cat(workarounds::rounding_once(tensors), dim); },
                            explain);
}

void check_repeats(const Tensor& t, IntArrayRef repeats, const char* name) {
  check_sizes(repeats, name);
  int64_t product = 1;
  for (const IntArrayRef factors : {t.sizes(), repeats}) {
    for (const int64_t factor : factors) {
      require(!c10::mul_overflows(product, std::max<int64_t>(factor, 1), &product), "expected ",
              name, " to give a size that does not overflow but received ", repeats);
    }
  }
}

/// The size of a dim that `t` really has, which rules out rank 0.
int64_t size_along(const Tensor& t, int64_t dim) {
  const IntArrayRef sizes = t.sizes();
  if (sizes.empty()) [[unlikely]] {
    check_min_rank(t, 1, "t");
  }
  return sizes[check_dim(dim, std::ssize(sizes), "dim")];
}

/// All diagonals past the corners are alike, and libtorch's arithmetic overflows on far ones.
int64_t near_diagonal(int64_t diagonal) {
  return std::clamp(diagonal, -kLargestInt64 / 4, kLargestInt64 / 4);
}

void check_padding_pairs(const Tensor& t, IntArrayRef padding) {
  require(padding.size() % 2 == 0 && std::ssize(padding) <= 2 * t.dim(),
          "expected padding to hold at most ", t.dim(), " pairs but received ", padding);
  check_between(padding, -kLargestExtent, kLargestExtent, "padding");
}

/// Padding that copies elements needs some to be left, and wraps around those at most once.
void check_crops(const Tensor& t, IntArrayRef padding, bool wraps) {
  for (int64_t pair = 0; 2 * pair < std::ssize(padding); ++pair) {
    const auto [least, most] = std::minmax(padding[2 * pair], padding[(2 * pair) + 1]);
    const int64_t kept =
        t.size(-1 - pair) + std::min<int64_t>(least, 0) + std::min<int64_t>(most, 0);
    require(kept > 0, "expected padding to leave elements of shape ", t.sizes(), " but received ",
            padding);
    require(!wraps || most <= kept, "expected padding to wrap around shape ", t.sizes(),
            " at most once but received ", padding);
  }
}

}  // namespace

Tensor reshape(const Tensor& t, IntArrayRef shape) {
  check_sizes_or_inferred(shape);
  return explaining_failure([&] { return t.reshape_symint(checked(shape)); },
                            [&] { explain_reshape(t, shape); });
}

Tensor flatten(const Tensor& t, int64_t start_dim, int64_t end_dim) {
  return t.flatten(check_dim(start_dim, t.dim(), "start_dim"),
                   check_dim(end_dim, t.dim(), "end_dim"));
}

Tensor transpose(const Tensor& t, int64_t dim0, int64_t dim1) {
  return t.transpose(check_dim(dim0, t.dim(), "dim0"), check_dim(dim1, t.dim(), "dim1"));
}

Tensor permute(const Tensor& t, IntArrayRef dims) {
  require(std::ssize(dims) == t.dim(), "expected dims to have ", t.dim(), " entries but received ",
          dims);
  check_dims(dims, t.dim(), "dims");
  return t.permute(dims);
}

Tensor select(const Tensor& t, int64_t dim, int64_t index) {
  const int64_t size = size_along(t, dim);
  check_between(index, -size, size - 1, "index");
  return t.select(dim, index);
}

Tensor narrow(const Tensor& t, int64_t dim, int64_t start, int64_t length) {
  const int64_t size = size_along(t, dim);
  check_between(start, -size, size, "start");
  check_between(length, 0, start < 0 ? -start : size - start, "length");
  return t.narrow(dim, start, length);
}

Tensor slice(const Tensor& t, int64_t dim, int64_t start, int64_t end, int64_t step) {
  check_between(step, 1, kLargestInt64, "step");
  // libtorch's arithmetic overflows on a huge step.
  return t.slice(dim, start, end, std::min(step, size_along(t, dim) + 1));
}

Tensor squeeze_dims(const Tensor& t, IntArrayRef dims) {
  check_dims(dims, t.dim(), "dims");
  return t.squeeze(dims);
}

Tensor squeeze(const Tensor& t, int64_t dim) { return t.squeeze(check_dim(dim, t.dim(), "dim")); }

Tensor unsqueeze(const Tensor& t, int64_t dim) {
  return t.unsqueeze(check_dim(dim, t.dim() + 1, "dim"));
}

Tensor expand(const Tensor& t, IntArrayRef shape) {
  check_sizes_or_inferred(shape);
  return workarounds::summing_gradient_in_f32(t.expand_symint(checked(shape)));
}

Tensor movedim(const Tensor& t, int64_t src, int64_t dst) {
  return t.movedim(check_dim(src, t.dim(), "src"), check_dim(dst, t.dim(), "dst"));
}

Tensor diagonal(const Tensor& t, int64_t offset, int64_t dim1, int64_t dim2) {
  return t.diagonal(near_diagonal(offset), check_dim(dim1, t.dim(), "dim1"),
                    check_dim(dim2, t.dim(), "dim2"));
}

Tensor repeat(const Tensor& t, IntArrayRef repeats) {
  require(std::ssize(repeats) >= t.dim(), "expected repeats to have at least ", t.dim(),
          " entries but received ", repeats);
  check_repeats(t, repeats, "repeats");
  return workarounds::summing_gradient_in_f32(t.repeat(repeats));
}

Tensor tile(const Tensor& t, IntArrayRef reps) {
  check_repeats(t, reps, "reps");
  return workarounds::summing_gradient_in_f32(t.tile(reps));
}

Tensor flip(const Tensor& t, IntArrayRef dims) {
  check_dims(dims, t.dim(), "dims");
  // libtorch has no kernel for FP8.
  if (at::isFloat8Type(t.scalar_type())) {
    return t.view(at::kByte).flip(dims).view(t.scalar_type());
  }
  return t.flip(dims);
}

Tensor roll(const Tensor& t, int64_t shift, int64_t dim) {
  // CUDA has no kernel for FP8.
  if (at::isFloat8Type(t.scalar_type())) {
    return ops::roll(t.view(at::kByte), shift, dim).view(t.scalar_type());
  }
  // libtorch's arithmetic overflows on a huge shift.
  return t.roll(shift % std::max<int64_t>(size_along(t, dim), 1), dim);
}

Tensor cat2(const Tensor& a, const Tensor& b, int64_t dim) {
  return concatenate({a, b}, dim, [](int64_t i) { return Name(i == 0 ? "a" : "b"); });
}

Tensor cat(TensorList tensors, int64_t dim) {
  check_not_empty(tensors, "tensors");
  return concatenate(tensors, dim, [](int64_t i) { return Name("tensors", i); });
}

Tensor stack(TensorList tensors, int64_t dim) {
  check_not_empty(tensors, "tensors");
  for (int64_t i = 1; i < std::ssize(tensors); ++i) {
    check_shape(tensors[i], tensors[0].sizes(), {"tensors", i});
  }
  return at::stack(workarounds::rounding_once(tensors),
                   check_dim(dim, tensors[0].dim() + 1, "dim"));
}

std::vector<Tensor> chunk(const Tensor& t, int64_t chunks, int64_t dim) {
  // An empty dim gives as many pieces as are asked for.
  constexpr int64_t kMostEmptyPieces = 1 << 20;
  check_between(chunks, 1, size_along(t, dim) == 0 ? kMostEmptyPieces : kLargestExtent, "chunks");
  return t.chunk(chunks, dim);
}

std::vector<Tensor> split(const Tensor& t, int64_t split_size, int64_t dim) {
  const int64_t size = size_along(t, dim);
  check_between(split_size, size == 0 ? 0 : 1, kLargestInt64, "split_size");
  return t.split(std::min(split_size, size), dim);
}

std::vector<Tensor> split_with_sizes(const Tensor& t, IntArrayRef sizes, int64_t dim) {
  require(!sizes.empty(), "expected sizes to hold a size but received an empty list");
  check_between(sizes, 0, size_along(t, dim), "sizes");
  return t.split_with_sizes(sizes, dim);
}

std::vector<Tensor> unbind(const Tensor& t, int64_t dim) {
  check_between(size_along(t, dim), 0, kLargestExtent, "the size of dim");
  return t.unbind(dim);
}

Tensor pad(const Tensor& t, IntArrayRef padding, double value) {
  check_padding_pairs(t, padding);
  return at::constant_pad_nd(t, padding, workarounds::fill_value(t.scalar_type(), value));
}

Tensor pad_mode(const Tensor& t, IntArrayRef padding, int64_t mode, double value) {
  constexpr std::array kModes{"constant", "reflect", "replicate", "circular"};
  constexpr int64_t kCircular = 3;
  check_between(mode, 0, std::ssize(kModes) - 1, "mode");
  if (mode == 0) {
    return ops::pad(t, padding, value);
  }
  check_padding_pairs(t, padding);
  const int64_t pairs = std::ssize(padding) / 2;
  check_between(pairs, 1, 3, "the number of pairs in padding");
  check_rank(t, pairs + 1, pairs + 2, "t");
  check_crops(t, padding, /*wraps=*/mode == kCircular);
  return workarounds::pad_from_edges(t, padding, kModes.at(mode));
}

Tensor triu(const Tensor& t, int64_t diagonal) {
  check_min_rank(t, 2, "t");
  return t.triu(near_diagonal(diagonal));
}

Tensor tril(const Tensor& t, int64_t diagonal) {
  check_min_rank(t, 2, "t");
  return t.tril(near_diagonal(diagonal));
}

Tensor as_strided(const Tensor& t, IntArrayRef shape, const int64_t* strides, int64_t offset) {
  require(strides != nullptr || shape.empty(), "expected strides to be non-null but received NULL");
  const IntArrayRef stride_list(strides, shape.size());
  check_sizes(shape, "shape");
  check_between(stride_list, 0, kLargestInt64, "strides");
  check_between(offset, 0, kLargestInt64, "offset");
  return workarounds::summing_gradient_in_f32(
      t.as_strided_symint(checked(shape), checked(stride_list), offset));
}

}  // namespace assay::ops
