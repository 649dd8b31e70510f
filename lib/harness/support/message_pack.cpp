#include "harness/support/message_pack.hpp"

#include <msgpack.hpp>
#include <nlohmann/json.hpp>

#include "harness/support/error.hpp"
#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

constexpr std::size_t kDeepestNesting = 32;

Json json_of(const msgpack::object& value);

Json object_of(const msgpack::object_map& entries) {
  Json::object_t object;
  for (const auto& [key, value] : std::span(entries.ptr, entries.size)) {
    if (key.type != msgpack::type::STR) {
      throw Error("has a key that is not text");
    }
    // Keys mostly arrive sorted.
    object.emplace_hint(object.end(), std::string_view(key.via.str.ptr, key.via.str.size),
                        json_of(value));
  }
  return object;
}

Json binary_of(const msgpack::object_bin& data) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(data.ptr);
  return Json::binary(std::vector(first, first + data.size));
}

Json json_of(const msgpack::object& value) {
  switch (value.type) {
    case msgpack::type::NIL:
      return nullptr;
    case msgpack::type::BOOLEAN:
      return value.via.boolean;
    case msgpack::type::POSITIVE_INTEGER:
      return value.via.u64;
    case msgpack::type::NEGATIVE_INTEGER:
      return value.via.i64;
    case msgpack::type::FLOAT32:
    case msgpack::type::FLOAT64:
      return value.via.f64;
    case msgpack::type::STR:
      return std::string(value.via.str.ptr, value.via.str.size);
    case msgpack::type::BIN:
      return binary_of(value.via.bin);
    case msgpack::type::ARRAY:
      return mapped(std::span(value.via.array.ptr, value.via.array.size), json_of);
    case msgpack::type::MAP:
      return object_of(value.via.map);
    case msgpack::type::EXT:
      break;
  }
  throw Error("has a value of an extension type");
}

bool leave_in_place(msgpack::type::object_type /*type*/, std::size_t /*size*/, void* /*user*/) {
  return true;
}

}  // namespace

Json unpack(std::span<const std::uint8_t> bytes) {
  // Nothing has more entries than there are bytes, so a damaged count cannot ask for much memory.
  const std::size_t size = bytes.size();
  const msgpack::unpack_limit limit(size, size, size, size, size, kDeepestNesting);
  try {
    std::size_t end = 0;
    const msgpack::object_handle parsed = msgpack::unpack(
        reinterpret_cast<const char*>(bytes.data()), size, end, leave_in_place, nullptr, limit);
    if (end != size) {
      throw Error("has {} bytes after its end", size - end);
    }
    return json_of(*parsed);
  } catch (const msgpack::unpack_error& error) {
    throw Error("is no MessagePack: {}", error.what());
  }
}

}  // namespace assay::harness
