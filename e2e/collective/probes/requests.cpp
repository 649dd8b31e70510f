#include "e2e/collective/probes/requests.hpp"

#include <csignal>

#include "e2e/collective/probes/nccl.hpp"
#include "e2e/collective/probes/placed_share.hpp"
#include "harness/c_worker/execute.hpp"
#include "harness/c_worker/group.hpp"

namespace assay::property::collective {
namespace {

using namespace harness;

/// Joining takes NCCL a second, so a worker stays in its first group for life. The driver ends
/// all of a group's workers when one fails.
AssayCommunicator lasting_communicator(const Tensors& tensors, const Field& request) {
  static auto* const communicator = join_group(tensors, membership_in(request)).release();
  return communicator;
}

void call_communicator(AssayCommunicator communicator, const Call& call, const PlacedShare& share) {
  const Library& library = share.tensors().library();
  if (call.operation == Operation::broadcast) {
    library.call(&Api::communicator_broadcast, communicator, share.handles(), share.count(),
                 call.root);
  } else if (call.operation == Operation::weighted_sum) {
    library.call(&Api::communicator_weighted_sum, communicator, share.handles(), share.count(),
                 share.weight());
  } else {
    library.call(&Api::communicator_all_reduce, communicator, share.handles(), share.count(),
                 static_cast<int>(call.operation));
  }
}

void run_collective(const Tensors& tensors, const Field& request, Outcome& outcome) {
  const Call call = call_in(request);
  if (is_in_one_process(call.route)) {
    call_nccl_in_process(tensors, call, outcome);
    return;
  }
  auto* const communicator = lasting_communicator(tensors, request);
  const PlacedShare share(tensors, call.shares.at(0));
  if (call.route == Route::communicator) {
    call_communicator(communicator, call, share);
  } else {
    static auto* const rank = join_nccl_rank(tensors, communicator, membership_in(request));
    call_nccl_rank(rank, call, share);
  }
  share.read_into(outcome);
}

}  // namespace

std::optional<Outcome> answer_request(const Tensors& tensors, const Field& request) {
  const std::string& action = request["do"].text();
  if (action == "collective") {
    return watch(tensors, [&](Outcome& outcome) { run_collective(tensors, request, outcome); });
  }
  if (action == "nccl_rules") {
    return watch(tensors, [&](Outcome& outcome) {
      probe_nccl_rules(tensors, request["rules"].text(), outcome);
    });
  }
  if (action == "kill_rank") {
    std::raise(SIGKILL);
  }
  return answer_group_request(tensors, request);
}

}  // namespace assay::property::collective
