#pragma once

#include "harness/support/files.hpp"

namespace assay::harness {

/// The document, with the bytes of each tensor whose `data` names a safetensors file in `folder`.
Json with_tensor_files(const Field& document, const Path& folder);

}  // namespace assay::harness
