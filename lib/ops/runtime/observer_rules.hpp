#pragma once

// Which calls of ATen ops cross between the host and a device.

#include <ATen/record_function.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#ifndef NDEBUG
#error "Without NDEBUG, RecordFunction has another layout than libtorch's, and nothing is seen."
#endif

namespace assay::ops::observer {

using Kind = std::string_view;
inline constexpr Kind kUpload = "upload";
inline constexpr Kind kDownload = "download";
inline constexpr Kind kWait = "wait";

/// On any device, the host needs a value to finish these: a size, an answer or a solver's status.
inline constexpr auto kOpsThatWait = std::to_array<std::string_view>(
    {"aten::nonzero", "aten::equal", "aten::masked_select", "aten::bincount", "aten::_unique",
     "aten::_unique2", "aten::unique_dim", "aten::unique_consecutive",
     "aten::unique_dim_consecutive", "aten::_linalg_svd", "aten::_linalg_eigh",
     "aten::linalg_eig"});

inline bool is_on_device(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().defined() && !value.toTensor().is_cpu() &&
         !value.toTensor().is_meta();
}

inline bool is_on_host(const c10::IValue& value) {
  return value.isTensor() && value.toTensor().defined() && value.toTensor().is_cpu();
}

inline std::optional<Kind> kind_of_copy(const c10::IValue& from, const c10::IValue& to) {
  if (is_on_host(from) && is_on_device(to) && from.toTensor().numel() > 0) {
    return kUpload;
  }
  if (is_on_device(from) && is_on_host(to) && from.toTensor().numel() > 0) {
    return kDownload;
  }
  return std::nullopt;
}

/// A mask among indices becomes a list of positions, whose length the host must learn.
inline bool holds_mask(const c10::IValue& indices) {
  const auto is_mask = [](const c10::IValue& index) {
    return is_on_device(index) && index.toTensor().scalar_type() == at::kBool;
  };
  return indices.isList() && std::ranges::any_of(indices.toListRef(), is_mask);
}

inline bool waits(const at::RecordFunction& call) {
  const std::string_view name = call.name();
  const c10::ArrayRef<const c10::IValue> inputs = call.inputs();
  if (name == "aten::index") {
    return holds_mask(inputs.at(1));
  }
  if (name == "aten::_index_put_impl_") {
    // A value from the host makes it a masked fill.
    return holds_mask(inputs.at(1)) && is_on_device(inputs.at(2));
  }
  if (name == "aten::repeat_interleave" && std::string_view(call.overload_name()) == "Tensor") {
    const c10::IValue& output_size = inputs.at(1);
    return output_size.isNone();
  }
  return std::ranges::find(kOpsThatWait, name) != kOpsThatWait.end();
}

/// What the call does itself. A host scalar among a kernel's arguments travels with the launch.
inline std::optional<Kind> kind_of_call(const at::RecordFunction& call) {
  const std::string_view name = call.name();
  const c10::ArrayRef<const c10::IValue> inputs = call.inputs();
  if (name == "aten::copy_") {
    return kind_of_copy(inputs.at(1), inputs.at(0));
  }
  if (name == "aten::_copy_from" || name == "aten::_copy_from_and_resize") {
    return kind_of_copy(inputs.at(0), inputs.at(1));
  }
  if (inputs.empty() || !is_on_device(inputs.front())) {
    return std::nullopt;
  }
  if (name == "aten::_local_scalar_dense") {
    return kDownload;
  }
  return waits(call) ? std::optional(kWait) : std::nullopt;
}

}  // namespace assay::ops::observer
