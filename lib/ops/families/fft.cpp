#include <array>
#include <vector>

#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {
namespace {

const char* scaling_named(int64_t mode) {
  constexpr std::array kScalings{"backward", "ortho", "forward"};
  check_between(mode, 0, std::ssize(kScalings) - 1, "mode");
  return kScalings.at(mode);
}

void check_signal(const Tensor& signal, IntArrayRef dims) {
  require(!dims.empty(), "expected dims to hold a dim but received an empty list");
  require(signal.dim() > 0 && signal.numel() > 0, "expected t to hold a signal but received shape ",
          signal.sizes());
  check_dims(dims, signal.dim(), "dims");
}

// These copy: a view of pairs as complex numbers needs even strides, and an even offset.

Tensor from_pairs(const Tensor& t, IntArrayRef dims) {
  require(t.dim() > 0 && t.size(-1) == 2, "expected t to have a last dim of 2 but received shape ",
          t.sizes());
  Tensor signal = at::complex(t.select(-1, 0), t.select(-1, 1));
  check_signal(signal, dims);
  return signal;
}

Tensor to_pairs(const Tensor& signal) {
  return at::stack({at::real(signal), at::imag(signal)}, -1);
}

}  // namespace

Tensor fft(const Tensor& t, IntArrayRef dims, bool inverse, int64_t mode) {
  const Tensor signal = from_pairs(t, dims);
  return to_pairs(inverse ? at::fft_ifftn(signal, std::nullopt, dims, scaling_named(mode))
                          : at::fft_fftn(signal, std::nullopt, dims, scaling_named(mode)));
}

Tensor rfft(const Tensor& t, IntArrayRef dims, int64_t mode) {
  check_signal(t, dims);
  return to_pairs(at::fft_rfftn(t, std::nullopt, dims, scaling_named(mode)));
}

Tensor irfft(const Tensor& t, IntArrayRef dims, int64_t n, int64_t mode) {
  const Tensor spectrum = from_pairs(t, dims);
  const int64_t frequencies = spectrum.size(dims.back());
  check_between(n, std::max<int64_t>((2 * frequencies) - 2, 1), (2 * frequencies) - 1, "n");
  std::vector<int64_t> sizes(dims.size(), -1);
  sizes.back() = n;
  return at::fft_irfftn(spectrum, sizes, dims, scaling_named(mode));
}

}  // namespace assay::ops
