#include "ops/workarounds/mechanisms/dense.hpp"

#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>

#include <algorithm>

namespace assay::ops::workarounds {

void in_parallel(int64_t total, int64_t grain, c10::function_ref<void(int64_t, int64_t)> work) {
  const int64_t parts =
      total < 2 * grain ? 1 : std::min<int64_t>(total / grain, at::get_num_threads());
  if (parts == 1) {
    work(0, total);
    return;
  }
  // at::parallel_for is a template, and has threads only in code that is built with libtorch's own
  // OpenMP. An iterator over the parts' numbers reaches them from anywhere.
  const Tensor numbers = at::arange(parts, at::kLong);
  const auto start_of = [&](int64_t part) { return total * part / parts; };
  const auto run = [&](char** data, const int64_t* /*strides*/, int64_t count, int64_t /*rows*/) {
    const int64_t part = *reinterpret_cast<const int64_t*>(data[0]);
    work(start_of(part), start_of(part + count) - start_of(part));
  };
  at::TensorIteratorConfig().add_const_input(numbers).build().for_each(run, /*grain_size=*/1);
}

void in_blocks(int64_t total, c10::function_ref<void(int64_t, int64_t)> work) {
  in_parallel((total + kGrain - 1) / kGrain, /*grain=*/1, [&](int64_t first, int64_t count) {
    for (int64_t start = first * kGrain; start < (first + count) * kGrain; start += kGrain) {
      work(start, std::min(kGrain, total - start));
    }
  });
}

}  // namespace assay::ops::workarounds
