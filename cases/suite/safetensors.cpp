#include "cases/suite/safetensors.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "harness/support/error.hpp"
#include "harness/tensor/safetensors_index.hpp"

namespace assay::cases {
namespace {

constexpr std::size_t kLengthSize = sizeof(std::uint64_t);
constexpr std::string_view kMetadataKey = "__metadata__";

}  // namespace

Safetensors read_safetensors(const Path& path, std::string_view format) {
  const SafetensorsIndex index(path);
  Safetensors file{index.metadata()};
  if (const std::string& found = file.metadata["format"]; found != format) {
    throw Error("{}: format: is '{}', but this version of Assay reads {}", path.string(), found,
                format);
  }
  for (const auto& [name, entry] : index.entries()) {
    const std::int64_t count = std::max<std::int64_t>(element_count(entry.shape), 1);
    file.tensors[name] = {entry.dtype, static_cast<std::size_t>(entry.size / count),
                          index.read(entry)};
  }
  return file;
}

void write_safetensors(const Path& path, const Safetensors& file) {
  Json header = {{kMetadataKey, file.metadata}};
  std::string data;
  // Widest first, so that every tensor is aligned.
  for (const std::size_t item_size : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : file.tensors) {
      if (tensor.item_size == item_size) {
        header[name] = {{"dtype", tensor.dtype},
                        {"shape", {tensor.bytes.size() / item_size}},
                        {"data_offsets", {data.size(), data.size() + tensor.bytes.size()}}};
        data.append(tensor.bytes.begin(), tensor.bytes.end());
      }
    }
  }
  std::string text = header.dump();
  text.append((kLengthSize - (text.size() % kLengthSize)) % kLengthSize, ' ');
  const std::uint64_t header_size = text.size();
  std::string content(kLengthSize, '\0');
  std::memcpy(content.data(), &header_size, kLengthSize);
  write_file(path, content + text + data);
}

}  // namespace assay::cases
