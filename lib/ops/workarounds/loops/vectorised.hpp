#pragma once

// The files of this folder loop over memory and include nothing of libtorch. The compiler
// vectorises them, and may fuse a product with a sum.

#include <cstdlib>
#include <string_view>

namespace assay::ops::loops {

#ifdef __x86_64__
/// The processor's, unless libtorch's variable steps down, so that one switch governs both.
inline int vector_bits() {
  static const int bits = [] {
    const char* variable = std::getenv("ATEN_CPU_CAPABILITY");
    const std::string_view limit = variable == nullptr ? "" : variable;
    if (limit == "default" || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
      return 128;
    }
    return limit != "avx2" && __builtin_cpu_supports("avx512f") ? 512 : 256;
  }();
  return bits;
}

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
  if (vector_bits() == 512) {
    return with_avx512(loop);
  }
  if (vector_bits() == 256) {
    return with_avx2(loop);
  }
#endif
  return loop();
}

}  // namespace assay::ops::loops
