#pragma once

// The files of this folder loop over memory and include nothing of libtorch. The compiler
// vectorises them, and may fuse a product with a sum.

namespace assay::ops::loops {

#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx512f"), gnu::flatten]] auto with_avx512(Loop loop) {
  return loop();
}

template <class Loop>
[[gnu::target("avx2,fma"), gnu::flatten]] auto with_avx2(Loop loop) {
  return loop();
}
#endif

/// `loop()`, compiled for the widest vectors of this processor. It should capture by value.
template <class Loop>
auto vectorised(Loop loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    return with_avx512(loop);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return with_avx2(loop);
  }
#endif
  return loop();
}

}  // namespace assay::ops::loops
