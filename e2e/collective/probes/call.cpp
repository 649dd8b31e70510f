#include "e2e/collective/probes/call.hpp"

#include <nlohmann/json.hpp>

#include "harness/tensor/array_json.hpp"

namespace assay::property::collective {

using namespace harness;

Json request_for(const Call& call) {
  Json shares = Json::array();
  for (const Share& share : call.shares) {
    Json tensors = Json::array();
    for (const Operand& tensor : share.tensors) {
      Json& json = tensors.emplace_back(array_to_json(tensor, Encoding::binary));
      json["strides"] = tensor.layout->strides;
      json["offset"] = tensor.layout->offset;
    }
    shares.push_back({{"tensors", std::move(tensors)}, {"weight", share.weight}});
  }
  return {{"do", "collective"},
          {"route", static_cast<int>(call.route)},
          {"operation", static_cast<int>(call.operation)},
          {"root", call.root},
          {"side_stream", call.side_stream},
          {"shares", std::move(shares)}};
}

Call call_in(const Field& request) {
  Call call{static_cast<Route>(request["route"].integer()),
            static_cast<Operation>(request["operation"].integer()),
            static_cast<int>(request["root"].integer()), request["side_stream"].json().get<bool>()};
  for (const Field& share : request["shares"].items()) {
    Operands tensors;
    for (const Field& tensor : share["tensors"].items()) {
      tensors.push_back({array_from_json(tensor),
                         Layout{tensor["strides"].integers(), tensor["offset"].integer()}});
    }
    call.shares.push_back({std::move(tensors), share["weight"].real()});
  }
  return call;
}

}  // namespace assay::property::collective
