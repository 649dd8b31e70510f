#include "harness/tensor/safetensors_index.hpp"

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/support/error.hpp"
#include "harness/support/field.hpp"

namespace assay::harness {
namespace {

constexpr std::int64_t kLengthSize = sizeof(std::int64_t);
// The format's own limit.
constexpr std::int64_t kLargestHeader = 100'000'000;
constexpr std::string_view kNotSafetensors = "is cut short, or is no safetensors file";

SafetensorsIndex::Entry parse_entry(const Field& entry, std::int64_t data_start,
                                    std::int64_t file_size) {
  const std::vector<std::int64_t> offsets = entry["data_offsets"].integers();
  if (offsets.size() != 2) {
    entry["data_offsets"].fail_expecting("a start and an end");
  }
  if (offsets[0] < 0 || offsets[1] < offsets[0] || offsets[1] > file_size - data_start) {
    entry["data_offsets"].fail("lie outside the file, which may be cut short");
  }
  return {entry["dtype"].text(), entry["shape"].integers(), data_start + offsets[0],
          offsets[1] - offsets[0]};
}

}  // namespace

SafetensorsIndex::SafetensorsIndex(std::filesystem::path path) : path_(std::move(path)) {
  try {
    read_header();
  } catch (const Error& error) {
    throw Error("{}: {}", path_.string(), error.what());
  }
}

void SafetensorsIndex::read_header() {
  std::error_code problem;
  const auto size = static_cast<std::int64_t>(file_size(path_, problem));
  if (problem) {
    throw Error("cannot be read: {}", problem.message());
  }
  if (size < kLengthSize) {
    throw Error("{}", kNotSafetensors);
  }
  std::int64_t header_size = 0;
  std::memcpy(&header_size, read({.size = kLengthSize}).data(), kLengthSize);
  if (header_size < 0 || header_size > std::min(size - kLengthSize, kLargestHeader)) {
    throw Error("{}", kNotSafetensors);
  }
  const Json json = Json::parse(read({.offset = kLengthSize, .size = header_size}), nullptr, false);
  if (json.is_discarded()) {
    throw Error("has a header that is not JSON");
  }
  const Field header(json);
  for (const std::string& name : header.keys()) {
    if (name != "__metadata__") {
      entries_[name] = parse_entry(header[name], kLengthSize + header_size, size);
    } else if (const auto metadata = header.find(name)) {
      for (const std::string& key : metadata->keys()) {
        metadata_[key] = (*metadata)[key].text();
      }
    }
  }
}

Bytes SafetensorsIndex::read(const Entry& entry) const {
  Bytes bytes(entry.size);
  std::ifstream file(path_, std::ios::binary);
  if (!file.seekg(entry.offset).read(reinterpret_cast<char*>(bytes.data()), entry.size)) {
    throw Error("cannot read {} bytes of {}", entry.size, path_.string());
  }
  return bytes;
}

}  // namespace assay::harness
