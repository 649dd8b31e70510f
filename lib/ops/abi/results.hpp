#pragma once

// Writes a body's results through the caller's pointers. Nothing fails after the first write.

#include <algorithm>
#include <cstdlib>
#include <new>
#include <tuple>
#include <vector>

#include "ops/abi/codes.hpp"
#include "ops/abi/handles.hpp"

namespace assay::ops {

template <class Value, class Out>
void deliver(Value value, Out* out) {
  *out = static_cast<Out>(value);
}

inline void deliver(ScalarType dtype, int* out) { *out = dtype_code(dtype); }

inline void deliver(Tensor tensor, AssayTensor* out) { *out = make_handle(std::move(tensor)); }

template <class... Tensors, class... Outs>
void deliver(std::tuple<Tensors...> results, Outs... outs) {
  std::apply([&](Tensors&... tensors) { (deliver(std::move(tensors), outs), ...); }, results);
}

inline void deliver_each(std::vector<Tensor> tensors, AssayTensor* array) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    array[i] = make_handle(std::move(tensors[i]));
  }
}

inline void deliver(std::vector<Tensor> tensors, AssayTensor** items, int* count) {
  void* array = std::calloc(std::max<size_t>(tensors.size(), 1), sizeof(AssayTensor));
  if (array == nullptr) {
    throw std::bad_alloc();
  }
  *items = static_cast<AssayTensor*>(array);
  *count = static_cast<int>(tensors.size());
  deliver_each(std::move(tensors), *items);
}

}  // namespace assay::ops
