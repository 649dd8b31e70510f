#include "cases/suite/golden_file.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/case/case_json.hpp"
#include "harness/judge/answer_json.hpp"
#include "harness/support/compression.hpp"
#include "harness/support/error.hpp"
#include "harness/support/hash.hpp"
#include "harness/support/message_pack.hpp"

namespace assay::cases {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kGoldenFormat = "2";

std::string index_name(std::string_view op) { return fmt::format("{}/cases", op); }

std::string sampled_name(std::string_view op) { return fmt::format("{}/sampled", op); }

std::string pool_name(std::string_view op, DType dtype) {
  return fmt::format("{}/{}", op, name_of(dtype));
}

/// Calls `visit` for every array in a tree of cases and answers.
template <class Visit>
void for_each_array(Json& json, const Visit& visit) {
  // An op's arguments can be named "dtype" and "data" too, but that dtype is a code.
  if (const auto data = json.find("data"sv); data != json.end()) {
    if (const auto dtype = json.find("dtype"sv); dtype != json.end() && dtype->is_string()) {
      visit(dtype_from_json(Field(*dtype, "dtype")), *data);
    }
  }
  for (Json& child : json) {
    if (child.is_structured()) {
      for_each_array(child, visit);
    }
  }
}

/// A flipped bit in a stored answer would otherwise be blamed on the subject.
std::string checksum(const Safetensors& contents) {
  std::uint64_t sum = 0;
  for (const auto& [name, tensor] : contents.tensors) {
    sum += stable_hash({reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()});
  }
  return fmt::format("{:016x}", sum);
}

}  // namespace

GoldenFile::GoldenFile() { contents_.metadata["format"] = kGoldenFormat; }

GoldenFile::GoldenFile(const Path& path)
    : path_(path), contents_(read_safetensors(path, kGoldenFormat)) {
  if (contents_.metadata["checksum"] != checksum(contents_)) {
    throw Error("{}: checksum: does not match the tensors; the file is damaged", path.string());
  }
}

Path GoldenFile::path_of(const Path& cases_folder, std::string_view family) {
  return cases_folder / "golden" / fmt::format("{}.safetensors", family);
}

Case SampledGolden::test() const { return case_from_json(Field(*input)); }

Json GoldenFile::read_list(const std::string& name) const {
  const auto stored = contents_.tensors.find(name);
  if (stored == contents_.tensors.end()) {
    return Json::array();
  }
  return unpack(decompressed(stored->second.bytes, std::stoull(contents_.metadata.at(name))));
}

void GoldenFile::write_list(const std::string& name, const Json& list) {
  const Bytes packed = Json::to_msgpack(list);
  contents_.tensors[name] = {"U8", 1, compressed(packed)};
  contents_.metadata[name] = std::to_string(packed.size());
  contents_.metadata["checksum"] = checksum(contents_);
}

std::vector<SampledGolden> GoldenFile::sampled_of(std::string_view op) const {
  std::vector<SampledGolden> goldens;
  try {
    for (Json& item : read_list(sampled_name(op))) {
      const Field field(item);
      Digest digest{{expected_from_json(field["outputs"])},
                    {expected_from_json(field["checksums"])}};
      goldens.push_back({std::make_shared<const Json>(std::move(item["case"])), std::move(digest)});
    }
  } catch (const std::exception& error) {
    throw Error("{}: {}: {}", path_.string(), sampled_name(op), error.what());
  }
  return goldens;
}

void GoldenFile::add(std::string_view op, const std::vector<SampledGolden>& goldens) {
  Json list = Json::array();
  for (const auto& [input, digest] : goldens) {
    list.push_back({{"case", *input},
                    {"dtype", name_of(case_from_json(Field(*input)).dtype())},
                    {"outputs", expected_to_json(digest.samples.outputs)},
                    {"checksums", expected_to_json(digest.checksums.outputs)}});
  }
  write_list(sampled_name(op), list);
}

std::vector<Golden> GoldenFile::goldens_of(std::string_view op) const {
  std::vector<Golden> goldens;
  try {
    Json index = read_list(index_name(op));
    std::map<DType, const Bytes*> pools;
    for_each_array(index, [&](DType dtype, Json& data) {
      if (!pools.contains(dtype)) {
        pools[dtype] = &contents_.tensors.at(pool_name(op, dtype)).bytes;
      }
      const Bytes& pool = *pools[dtype];
      const std::size_t item_size = info(dtype).item_size;
      const std::size_t start = data.at(0).get<std::size_t>() * item_size;
      const std::size_t end = start + (data.at(1).get<std::size_t>() * item_size);
      if (start > end || end > pool.size()) {
        throw Error("data: lies outside {}", pool_name(op, dtype));
      }
      data = Json::binary(Bytes(pool.data() + start, pool.data() + end));
    });
    for (const Field& item : Field(index).items()) {
      goldens.push_back({case_from_json(item), Answer{expected_from_json(item["outputs"])},
                         item.json().contains("typed")});
    }
  } catch (const std::exception& error) {
    throw Error("{}: {}: {}", path_.string(), index_name(op), error.what());
  }
  return goldens;
}

void GoldenFile::add(std::string_view op, const std::vector<Golden>& goldens) {
  Json index = Json::array();
  for (const Golden& golden : goldens) {
    Json& item = index.emplace_back(case_to_json(golden.test, Encoding::binary));
    item["outputs"] = expected_to_json(golden.answer.outputs);
    if (golden.typed) {
      item["typed"] = true;
    }
  }
  for_each_array(index, [&](DType dtype, Json& data) {
    Safetensors::Tensor& pool = contents_.tensors[pool_name(op, dtype)];
    pool.dtype = info(dtype).stored_name;
    pool.item_size = info(dtype).item_size;
    const Bytes bytes = data.get_binary();
    data = Json::array({pool.bytes.size() / pool.item_size, bytes.size() / pool.item_size});
    pool.bytes.insert(pool.bytes.end(), bytes.begin(), bytes.end());
  });
  write_list(index_name(op), index);
}

void GoldenFile::write(const Path& path) const { write_safetensors(path, contents_); }

}  // namespace assay::cases
