#include "ops/workarounds/families/elementwise/random.hpp"

#include <mutex>

#include "ops/abi/codes.hpp"
#include "ops/checks/checks.hpp"
#include "ops/declarations.hpp"

namespace assay::ops {

Tensor rand(IntArrayRef shape, ScalarType dtype, Device device) {
  check_sizes(shape, "shape");
  return at::rand(shape, at::dtype(dtype).device(device));
}

Tensor randn(IntArrayRef shape, ScalarType dtype, Device device) {
  check_sizes(shape, "shape");
  const ScalarType drawn = workarounds::dtype_for_normal_draws(dtype, device);
  return at::randn(shape, at::dtype(drawn).device(device)).to(dtype);
}

Tensor rand_like(const Tensor& t) { return at::rand_like(t); }

Tensor randn_like(const Tensor& t) {
  const ScalarType drawn = workarounds::dtype_for_normal_draws(t.scalar_type(), t.device());
  return at::randn_like(t, at::dtype(drawn)).to(t.scalar_type());
}

Tensor bernoulli(const Tensor& t) { return at::bernoulli(t); }

Tensor randint(int64_t low, int64_t high, IntArrayRef shape, ScalarType dtype, Device device) {
  check_sizes(shape, "shape");
  require(high > low, "expected high to be above ", low, " but received ", high);
  check_counts_to(dtype, low, "low");
  check_counts_to(dtype, high - 1, "high - 1");
  return at::randint(low, high, shape, at::dtype(dtype).device(device));
}

Tensor randperm(int64_t n, ScalarType dtype, Device device) {
  check_sizes(n, "n");
  check_counts_to(dtype, n - 1, "n - 1");
  const ScalarType drawn = workarounds::dtype_for_permutation(dtype, device);
  return at::randperm(n, at::dtype(drawn).device(device)).to(dtype);
}

Tensor multinomial(const Tensor& probs, int64_t num_samples, bool replacement) {
  check_rank(probs, 1, 2, "probs");
  require(probs.size(-1) > 0, "expected probs to have a category but received shape ",
          probs.sizes());
  check_between(num_samples, 1, replacement ? kLargestExtent : probs.size(-1), "num_samples");
  const ScalarType drawn = workarounds::dtype_for_categories(probs.scalar_type());
  return at::multinomial(probs.to(drawn), num_samples, replacement);
}

Tensor dropout(const Tensor& input, double p, bool training) {
  check_probability(p, "p");
  return at::dropout(input, p, training);
}

Tensor feature_dropout(const Tensor& input, double p, bool training) {
  check_probability(p, "p");
  return at::feature_dropout(input, p, training);
}

void manual_seed(uint64_t seed) { at::manual_seed(seed); }

void cuda_manual_seed_all(uint64_t seed) {
  for (int index = 0; index < device_count(at::kCUDA); ++index) {
    at::Generator generator =
        at::globalContext().defaultGenerator({at::kCUDA, static_cast<at::DeviceIndex>(index)});
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(seed);
  }
}

}  // namespace assay::ops
