#include "harness/c_worker/group.hpp"

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string_view>

#include "harness/c_worker/execute.hpp"

namespace assay::harness {
namespace {

bool meets_on_this_host(const Membership& membership) {
  if (membership.rendezvous.starts_with("file://")) {
    return true;
  }
  const char* const address = std::getenv("MASTER_ADDR");
  const std::string_view host = address == nullptr ? "" : address;
  return host == "127.0.0.1" || host == "localhost";
}

}  // namespace

void add_membership(Json& request, const Membership& membership) {
  request["group"] = {{"rendezvous", membership.rendezvous},
                      {"rank", membership.rank},
                      {"size", membership.size},
                      {"timeout", membership.timeout_seconds}};
}

Membership membership_in(const Field& request) {
  const Field group = request["group"];
  return {group["rendezvous"].text(), static_cast<int>(group["rank"].integer()),
          static_cast<int>(group["size"].integer()), group["timeout"].real()};
}

Owned<AssayCommunicator> join_group(const Tensors& tensors, const Membership& membership) {
  if (meets_on_this_host(membership)) {
    keep_nccl_on_loopback();
  }
  const Library& library = tensors.library();
  const auto release = library.get(&Api::communicator_free);
  AssayCommunicator communicator = nullptr;
  library.call(&Api::communicator_create, membership.rendezvous.c_str(), membership.rank,
               membership.size, static_cast<int>(tensors.device().type), tensors.device().index,
               membership.timeout_seconds, &communicator);
  return {communicator, release};
}

void keep_nccl_on_loopback() { setenv("NCCL_SOCKET_IFNAME", "=lo", /*replace=*/1); }

int count_gpus(Subject& subject) {
  const Outcome outcome = subject.request({{"do", "count_gpus"}});
  const Array* count = outcome.find("count");
  return count == nullptr ? 0 : std::max(0, static_cast<int>(count->integer(0)));
}

std::optional<Outcome> answer_group_request(const Tensors& tensors, const Field& request) {
  if (request["do"].text() != "count_gpus") {
    return std::nullopt;
  }
  return watch(tensors, [&](Outcome& outcome) {
    Array count = Array::zeros(DType::i64, {});
    count.set_integer(0, tensors.library().get(&Api::cuda_device_count)());
    outcome.outputs.push_back({"count", count});
  });
}

}  // namespace assay::harness
