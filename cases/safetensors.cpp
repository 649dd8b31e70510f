#include "cases/safetensors.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "harness/error.hpp"

namespace assay::cases {
namespace {

constexpr std::size_t kLengthSize = sizeof(std::uint64_t);
constexpr std::string_view kMetadataKey = "__metadata__";

Safetensors::Tensor parse_tensor(const Field& entry, std::string_view data) {
  const std::vector<Field> offsets = entry["data_offsets"].items();
  if (offsets.size() != 2) {
    entry["data_offsets"].fail_expecting("a start and an end");
  }
  const std::int64_t begin = offsets[0].integer();
  const std::int64_t end = offsets[1].integer();
  if (begin < 0 || end < begin || end > std::ssize(data)) {
    entry["data_offsets"].fail("lie outside the file, which may be cut short");
  }
  const std::int64_t count = std::max<std::int64_t>(element_count(entry["shape"].integers()), 1);
  return {entry["dtype"].text(), static_cast<std::size_t>((end - begin) / count),
          Bytes(data.begin() + begin, data.begin() + end)};
}

Safetensors parse(std::string_view content) {
  std::uint64_t header_size = 0;
  std::memcpy(&header_size, content.data(), std::min(content.size(), kLengthSize));
  if (content.size() < kLengthSize || header_size > content.size() - kLengthSize) {
    throw Error("is cut short, or is no safetensors file");
  }
  const Json json = Json::parse(content.substr(kLengthSize, header_size), nullptr, false);
  if (json.is_discarded()) {
    throw Error("has a header that is not JSON");
  }
  const Field header(json);
  Safetensors file;
  for (const std::string& name : header.keys()) {
    if (name != kMetadataKey) {
      file.tensors[name] = parse_tensor(header[name], content.substr(kLengthSize + header_size));
      continue;
    }
    for (const std::string& key : header[name].keys()) {
      file.metadata[key] = header[name][key].text();
    }
  }
  return file;
}

}  // namespace

Safetensors read_safetensors(const Path& path) {
  const std::string content = read_file(path);
  try {
    return parse(content);
  } catch (const Error& error) {
    throw Error("{}: {}", path.string(), error.what());
  }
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
