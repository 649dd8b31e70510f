#include "harness/case/tensor_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "harness/tensor/array_json.hpp"
#include "harness/tensor/safetensors_index.hpp"

namespace assay::harness {
namespace {

Bytes bytes_in_file(const Field& tensor, const Path& folder) {
  const Field data = tensor["data"];
  data.allow_only({"file", "tensor"});
  const Path name = data["file"].text();
  // A case file may come from anyone, and a report shows its values.
  if (name.has_parent_path()) {
    data["file"].fail_expecting("the name of a file beside this one");
  }
  const SafetensorsIndex index(folder / name);
  const auto entry = index.entries().find(data["tensor"].text());
  if (entry == index.entries().end()) {
    data["tensor"].fail(fmt::format("is no tensor of {}", name.string()));
  }
  const DType dtype = dtype_from_json(tensor["dtype"]);
  const Shape shape = shape_from_json(tensor["shape"]);
  const auto& [stored_dtype, stored_shape, offset, size] = entry->second;
  if (stored_dtype != info(dtype).stored_name || stored_shape != shape ||
      std::cmp_not_equal(size, element_count(shape) * info(dtype).item_size)) {
    data.fail(fmt::format("names a tensor of {} {} in {} bytes, not one of {} {}", stored_dtype,
                          format_shape(stored_shape), size, name_of(dtype), format_shape(shape)));
  }
  return index.read(entry->second);
}

}  // namespace

Json with_tensor_files(const Field& document, const Path& folder) {
  const Json& json = document.json();
  if (std::ranges::all_of(json, &Json::is_primitive)) {
    return json;
  }
  Json filled;
  if (json.is_array()) {
    for (const Field& item : document.items()) {
      filled.push_back(with_tensor_files(item, folder));
    }
    return filled;
  }
  for (const auto& [key, value] : json.items()) {
    if (key == "data" && value.contains("file")) {
      filled[key] = Json::binary(bytes_in_file(document, folder));
    } else {
      filled[key] = value.is_primitive() ? value : with_tensor_files(document[key], folder);
    }
  }
  return filled;
}

}  // namespace assay::harness
