#pragma once

// Runs the loops of ops/workarounds/loops on tensors. They serve dense f32 on the CPU, where a
// workaround made of libtorch's ops would take several passes.

#include <span>

#include "ops/types.hpp"
#include "ops/workarounds/mechanisms/gradient.hpp"
#include "ops/workarounds/mechanisms/switch.hpp"

namespace assay::ops::workarounds {

/// Fewer elements than this are not worth a thread.
inline constexpr int64_t kGrain = 32768;

/// Calls `work(first, count)` on parts of [0, total), on libtorch's threads. A part is about
/// `grain` long or longer.
void in_parallel(int64_t total, int64_t grain, c10::function_ref<void(int64_t, int64_t)> work);

/// The same, in blocks of `kGrain`. A loop's tail may round differently from its body, so these
/// do not depend on the number of threads.
void in_blocks(int64_t total, c10::function_ref<void(int64_t, int64_t)> work);

/// Whether the workarounds are on, and `t` is contiguous f32 on the CPU.
inline bool suits_loops(const Tensor& t) {
  return workarounds_enabled() && t.scalar_type() == at::kFloat && t.is_cpu() && t.is_contiguous();
}

/// The same for two tensors, which must also have one shape.
inline bool suit_loops(const Tensor& a, const Tensor& b) {
  return suits_loops(a) && suits_loops(b) && a.sizes() == b.sizes();
}

/// The elements of a tensor without gaps, in the order of its memory.
template <class Element>
std::span<const Element> elements(const Tensor& dense) {
  return {dense.const_data_ptr<Element>(), static_cast<size_t>(dense.numel())};
}

/// A new tensor, which `loop(out, inputs...)` fills and autograd knows nothing of.
/// The inputs are f32, without gaps, and laid out alike.
template <class Loop, class... Rest>
Tensor from_loop(const Loop& loop, const Tensor& first, const Rest&... rest) {
  Tensor result = at::empty_like(first);
  in_blocks(result.numel(), [&](int64_t start, int64_t count) {
    loop(std::span(result.mutable_data_ptr<float>() + start, count),
         elements<float>(first).data() + start, (elements<float>(rest).data() + start)...);
  });
  return result;
}

/// A formula for `with_gradient` or `with_gradients`, from a loop over the upstream gradient and
/// the inputs. `traced` is the same in libtorch's ops, for second derivatives.
template <class Loop, class Traced>
auto gradient_from_loop(Loop loop, Traced traced) {
  return differentiable_as(
      [loop](const auto&... tensors) { return from_loop(loop, tensors.contiguous()...); }, traced);
}

}  // namespace assay::ops::workarounds
