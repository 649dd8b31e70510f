#include "ops/workarounds/families/images/conv_gradients.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <vector>

#include "ops/workarounds/families/images/windows.hpp"
#include "ops/workarounds/mechanisms/long_sums.hpp"

namespace assay::ops::workarounds {
namespace {

/// The gradients of a batched convolution. The graph keeps it, so it owns its geometry.
class ConvGradients {
 public:
  explicit ConvGradients(const Geometry& geometry)
      : stride_(geometry.stride.vec()),
        padding_(geometry.padding.vec()),
        dilation_(geometry.dilation.vec()),
        output_padding_(geometry.output_padding.vec()),
        zeros_(stride_.size()),
        groups_(geometry.groups) {}

  [[nodiscard]] Tensor of_input(const Tensor& g, const Tensor& input, const Tensor& weight) const {
    return std::get<0>(at::convolution_backward(
        g, input, weight, std::nullopt, stride_, padding_, dilation_, is_transposed(),
        is_transposed() ? output_padding_ : zeros_, groups_, {true, false, false}));
  }

  /// A transposed convolution's is that of the plain one from its output to its input.
  [[nodiscard]] Tensor of_weight(const Tensor& g, const Tensor& input, const Tensor& weight) const {
    const Tensor& windows = is_transposed() ? input : g;
    Tensor image = padded(is_transposed() ? g : input, padding_, 0);
    for (int64_t dim = 2; dim < image.dim(); ++dim) {
      image = under_windows(image, weight, dim, 0, windows.size(dim));
    }
    Tensor total = at::zeros_like(weight, at::kDouble);
    add_pieces(total, windows, image, row_major(weight));
    return total.to(weight.scalar_type());
  }

 private:
  [[nodiscard]] bool is_transposed() const { return !output_padding_.empty(); }

  /// The part of a padded image that `count` windows from `first` on cover along `dim`.
  [[nodiscard]] Tensor under_windows(const Tensor& image, const Tensor& weight, int64_t dim,
                                     int64_t first, int64_t count) const {
    if (dim == 0) {
      return image.narrow(0, first, count);
    }
    const int64_t stride = stride_[dim - 2];
    const int64_t reach = (dilation_[dim - 2] * (weight.size(dim) - 1)) + 1;
    return image.narrow(dim, first * stride, ((count - 1) * stride) + reach);
  }

  /// `windows` holds a factor for each window and channel. They are cut along their outermost dim.
  void add_pieces(Tensor& total, const Tensor& windows, const Tensor& image,
                  const Tensor& weight) const {
    const int64_t terms = windows.numel() / windows.size(1);
    if (terms <= kLongestPlainSum) {
      total.add_(std::get<1>(at::convolution_backward(
          row_major(windows), row_major(image), weight, std::nullopt, stride_, zeros_, dilation_,
          /*transposed=*/false, zeros_, groups_, {false, true, false})));
      return;
    }
    int64_t dim = 0;
    while (dim == 1 || windows.size(dim) == 1) {
      ++dim;
    }
    const int64_t size = windows.size(dim);
    const int64_t step = std::max<int64_t>(1, kLongestPlainSum / (terms / size));
    for (int64_t first = 0; first < size; first += step) {
      const int64_t count = std::min(step, size - first);
      add_pieces(total, windows.narrow(dim, first, count),
                 under_windows(image, weight, dim, first, count), weight);
    }
  }

  std::vector<int64_t> stride_;
  std::vector<int64_t> padding_;
  std::vector<int64_t> dilation_;
  std::vector<int64_t> output_padding_;
  std::vector<int64_t> zeros_;
  int64_t groups_;
};

}  // namespace

bool has_shallow_volume(const Tensor& input, const Tensor& weight, const Geometry& geometry) {
  if (geometry.padding.size() != 3 || geometry.padding[0] == 0 || !is_differentiated(weight)) {
    return false;
  }
  const int64_t depth = input.size(-3);
  return geometry.is_transposed()
             ? ((depth - 1) * geometry.stride[0]) + geometry.output_padding[0] <
                   2 * geometry.padding[0]
             : depth <= geometry.dilation[0] * (weight.size(2) - 1);
}

bool needs_gradients_in_pieces(const Tensor& input, const Tensor& weight, const Tensor& bias,
                               const Geometry& geometry) {
  if (!is_differentiated(weight) && !is_differentiated(bias)) {
    return false;
  }
  // libtorch refuses a bias that does not suit the weight.
  const int64_t channels =
      geometry.is_transposed() ? weight.size(1) * geometry.groups : weight.size(0);
  if (input.numel() == 0 || under_autocast(input) ||
      (bias.defined() && bias.sizes() != IntArrayRef(channels))) {
    return false;
  }
  const IntArrayRef extent = image_extent(input, geometry.stride.size());
  int64_t pixels = input.dim() == weight.dim() ? input.size(0) : 1;
  for (int64_t i = 0; i < std::ssize(extent); ++i) {
    // At most this many outputs lie along the dim.
    const int64_t along =
        geometry.is_transposed()
            ? (extent[i] * geometry.stride[i]) + (weight.size(i + 2) * geometry.dilation[i])
            : 1 + ((extent[i] + (2 * geometry.padding[i]) - weight.size(i + 2)) /
                   geometry.stride[i]);
    pixels = saturating_product({pixels, along});
  }
  return pixels > kLongestPlainSum || has_shallow_volume(input, weight, geometry);
}

Tensor with_gradients_in_pieces(Convolve convolve, const Tensor& input, const Tensor& weight,
                                const Tensor& bias, const Geometry& geometry) {
  if (input.dim() < weight.dim()) {
    return with_gradients_in_pieces(convolve, input.unsqueeze(0), weight, bias, geometry)
        .squeeze(0);
  }
  const ConvGradients gradients(geometry);
  // A result that is a view could not be changed in place.
  const Tensor value =
      convolve(input.detach(), weight.detach(), Tensor(), geometry.padding).variable_data();
  Tensor result = with_gradients(value, input, std::bind_front(&ConvGradients::of_input, gradients),
                                 weight, std::bind_front(&ConvGradients::of_weight, gradients));
  if (!bias.defined()) {
    return result;
  }
  // The gradient of a broadcast is summed pairwise.
  std::vector<int64_t> shape(weight.dim() - 1, 1);
  shape.front() = bias.size(0);
  return result.add_(bias.reshape(shape));
}

}  // namespace assay::ops::workarounds
