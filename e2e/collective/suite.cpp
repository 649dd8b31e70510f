#include "e2e/collective/suite.hpp"

#include <array>
#include <memory>

#include "e2e/collective/checks.hpp"

namespace assay::property::collective {
namespace {

using namespace harness;

constexpr std::array kFloats = {DType::f16, DType::bf16, DType::f32, DType::f64};
constexpr std::array kOnlyF32 = {DType::f32};

constexpr std::string_view kCommunicator = "communicator";
constexpr std::string_view kNccl = "nccl";

/// In the order of Operation.
constexpr std::array<std::string_view, 7> kOperationNames = {
    "sum", "prod", "max", "min", "avg", "weighted_sum", "broadcast"};

std::optional<std::string> reason_to_skip(const Topic& topic, DeviceType device) {
  if (topic.family == kNccl && device != DeviceType::cuda) {
    return "no GPU in use: NCCL needs --device cuda";
  }
  if (device == DeviceType::sim) {
    return "neither Gloo nor NCCL can reach a plug-in's memory";
  }
  return std::nullopt;
}

class SuiteBuilder {
 public:
  using Body = std::function<void(Session&, Ranks&, DType)>;

  explicit SuiteBuilder(const JobOptions& workers) : ranks_(std::make_shared<Ranks>(workers)) {}

  void add(const Topic& topic, std::string name, const Body& body) {
    const auto run = [ranks = ranks_, topic, body](Session& session) {
      const auto reason = reason_to_skip(topic, session.settings().device.type);
      const auto lock = ranks->claim();
      for (const DType dtype : topic.dtypes) {
        if (!session.wants(dtype) || session.should_stop()) {
          continue;
        }
        if (reason) {
          session.record(dtype, {.status = Status::skip, .message = *reason});
        } else {
          body(session, *ranks, dtype);
        }
      }
    };
    checks.push_back({"collective", std::move(name), topic, run});
  }

  void add_results(const Topic& topic, Route route, Operation operation) {
    const std::string name(kOperationNames.at(static_cast<std::size_t>(operation)));
    add(topic, route == Route::nccl_split ? "split_" + name : name,
        [=](Session& session, Ranks& ranks, DType dtype) {
          check_results(session, ranks, route, operation, dtype);
        });
  }

  void add_reductions(const Topic& topic, Route route) {
    for (const Operation operation :
         {Operation::sum, Operation::prod, Operation::max, Operation::min, Operation::avg}) {
      add_results(topic, route, operation);
    }
  }

  void add_nccl_rules(std::string_view function, const std::string& rules, int gpus = 1) {
    add({kNccl, function, kOnlyF32}, rules, [=](Session& session, Ranks& ranks, DType) {
      check_nccl_rules(session, ranks, rules, gpus);
    });
  }

  std::vector<Check> checks;

 private:
  std::shared_ptr<Ranks> ranks_;
};

void add_nccl(SuiteBuilder& suite) {
  suite.add_nccl_rules("nccl_runtime_version", "version");
  suite.add_reductions({kNccl, "nccl_all_reduce", kCommonDTypes}, Route::nccl_group);
  suite.add_results({kNccl, "nccl_broadcast", kCommonDTypes}, Route::nccl_group,
                    Operation::broadcast);
  for (const Route route : {Route::nccl_rank, Route::nccl_split}) {
    suite.add_reductions({kNccl, "nccl_all_reduce_rank", kCommonDTypes}, route);
    suite.add_results({kNccl, "nccl_broadcast_rank", kCommonDTypes}, route, Operation::broadcast);
    suite.add_results({kNccl, "nccl_redop_premulsum_create_rank", kOnlyF32}, route,
                      Operation::weighted_sum);
  }
  suite.add_nccl_rules("nccl_init", "group_refusals");
  suite.add_nccl_rules("nccl_redop_premulsum_create_rank", "premulsum_refusals");
  suite.add_nccl_rules("nccl_abort_rank", "abort");
  suite.add_nccl_rules("nccl_abort_rank", "abort_in_flight", /*gpus=*/2);
  suite.add_nccl_rules("nccl_abort_rank", "abort_kernel", /*gpus=*/2);
}

}  // namespace

std::vector<Check> checks(const JobOptions& workers) {
  constexpr Route kRoute = Route::communicator;
  SuiteBuilder suite(workers);
  suite.add_reductions({kCommunicator, "communicator_all_reduce", kCommonDTypes}, kRoute);
  suite.add_results({kCommunicator, "communicator_weighted_sum", kFloats}, kRoute,
                    Operation::weighted_sum);
  suite.add_results({kCommunicator, "communicator_broadcast", kCommonDTypes}, kRoute,
                    Operation::broadcast);
  add_nccl(suite);
  // Last, as it costs the group its workers.
  suite.add({kCommunicator, "communicator_all_reduce", kOnlyF32}, "lost_peer",
            [](Session& session, Ranks& ranks, DType) { check_lost_peer(session, ranks); });
  return std::move(suite.checks);
}

}  // namespace assay::property::collective
