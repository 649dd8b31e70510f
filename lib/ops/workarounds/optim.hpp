#pragma once

#include "ops/adam_lists.hpp"

namespace assay::ops::workarounds {

/// `update(lists)`. libtorch's fused Adam walks the memory of a parameter, its gradient and its
/// moments in step, whatever their strides. Tensors that are not laid out alike and without gaps
/// are updated through copies.
void with_matching_layouts(c10::function_ref<void(const AdamLists&)> update, const AdamLists& lists,
                           bool writes_grads);

}  // namespace assay::ops::workarounds
