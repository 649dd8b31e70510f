#include "harness/c_worker/transfer_watch.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

bool has_observer(const Api& api) {
  return api.observer_start != nullptr && api.observer_stop != nullptr &&
         api.observer_report != nullptr;
}

std::vector<Transfer> read_report(const Api& api, std::string_view phase) {
  const char* text = api.observer_report();
  const Json report = Json::parse(text == nullptr ? "" : text, nullptr, /*allow_exceptions=*/false);
  std::vector<Transfer> transfers;
  try {
    for (const Field& item : Field(report).items()) {
      transfers.push_back({std::string(phase), item["kind"].text(), item["source"].text(),
                           item["count"].integer()});
    }
  } catch (const Error& error) {
    throw Error("the subject's observer_report is no JSON array of transfers: {}", error.what());
  }
  return transfers;
}

void merge(std::vector<Transfer>& seen, const Transfer& transfer) {
  const auto same = std::ranges::find_if(seen, [&](const Transfer& other) {
    return other.phase == transfer.phase && other.kind == transfer.kind &&
           other.source == transfer.source;
  });
  if (same == seen.end()) {
    seen.push_back(transfer);
  } else {
    same->count += transfer.count;
  }
}

}  // namespace

void watch_transfers(const Tensors& tensors, std::string_view phase,
                     std::optional<std::vector<Transfer>>& seen,
                     const std::function<void()>& work) {
  const Library& library = tensors.library();
  if (tensors.device().type == DeviceType::cpu || !has_observer(library.api())) {
    work();
    return;
  }
  library.call(&Api::observer_start);
  try {
    work();
  } catch (...) {
    library.call(&Api::observer_stop);
    throw;
  }
  library.call(&Api::observer_stop);
  if (!seen) {
    seen.emplace();
  }
  for (const Transfer& transfer : read_report(library.api(), phase)) {
    merge(*seen, transfer);
  }
}

bool is_on_device(const Tensors& tensors, AssayTensor tensor) {
  const Api& api = tensors.library().api();
  const Device device = tensors.device();
  if (device.type == DeviceType::cpu) {
    return true;
  }
  return (api.device_type == nullptr || api.device_type(tensor) == static_cast<int>(device.type)) &&
         (api.device_index == nullptr || api.device_index(tensor) == device.index);
}

}  // namespace assay::harness
