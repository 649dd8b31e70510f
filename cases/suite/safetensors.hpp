#pragma once

#include <map>
#include <string>
#include <string_view>

#include "harness/support/files.hpp"
#include "harness/tensor/array.hpp"

namespace assay::cases {

using namespace harness;

/// A safetensors file whose tensors are all flat.
struct Safetensors {
  struct Tensor {
    /// As the format spells it: "F32", "U8".
    std::string dtype;
    std::size_t item_size = 1;
    Bytes bytes;
  };

  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

/// Refuses a file whose metadata names another `format`.
Safetensors read_safetensors(const Path& path, std::string_view format);
void write_safetensors(const Path& path, const Safetensors& file);

}  // namespace assay::cases
