#include "harness/run/device_losses.hpp"

#include <fmt/format.h>

#include <array>

namespace assay::harness {
namespace {

constexpr int kMostLossesPerOp = 3;

Outcome skipped(std::string reason) {
  return {.problem = Problem{Status::skip, Direction::forward, std::move(reason)}};
}

Outcome given_up() {
  return skipped(fmt::format("{} cases of the op have lost the device", kMostLossesPerOp));
}

bool is_confirmed_loss(const Outcome& outcome) {
  return outcome.device_lost && outcome.problem && outcome.problem->status == Status::crash;
}

}  // namespace

void DeviceLosses::add(const std::string& op) {
  const std::scoped_lock lock(mutex_);
  ++counts_[op];
}

bool DeviceLosses::has_given_up(std::string_view op) {
  const std::scoped_lock lock(mutex_);
  const auto found = counts_.find(op);
  return found != counts_.end() && found->second >= kMostLossesPerOp;
}

Outcome LossReporter::run(const Case& test) {
  if (losses_->has_given_up(test.op)) {
    return given_up();
  }
  Outcome outcome = subject_->run(test);
  if (is_confirmed_loss(outcome)) {
    charge(test, *outcome.problem);
    return skipped("the case lost the device");
  }
  if (outcome.device_lost) {
    report_unconfirmed(outcome, fmt::format("{}  {}", test.op, describe_arguments(test)));
  }
  return outcome;
}

Outcome LossReporter::request(const Json& message) {
  const Topic& topic = check_->topic;
  if (topic.op != nullptr && losses_->has_given_up(topic.name)) {
    return given_up();
  }
  Outcome outcome = subject_->request(message);
  if (outcome.device_lost && !is_confirmed_loss(outcome)) {
    report_unconfirmed(outcome, fmt::format("the check {} of {}", check_->name, topic.name));
  } else if (outcome.device_lost && topic.op != nullptr) {
    losses_->add(std::string(topic.name));
  }
  return outcome;
}

void LossReporter::charge(const Case& test, const Problem& loss) {
  losses_->add(test.op);
  // A law also calls other ops than its own.
  const Check of_another_op{"golden", "device", &test.signature()};
  Session(*context_, check_->topic.op == &test.signature() ? *check_ : of_another_op, 0)
      .record(test, Verdict{loss.direction, loss.status, "device lost", loss.message});
}

void LossReporter::report_unconfirmed(Outcome& outcome, const std::string& occasion) {
  static constexpr std::array kDTypes = {DType::f32};
  const Check check{check_->suite, "health", Topic("worker", "device", kDTypes)};
  Session(*context_, check, 0)
      .record(kDTypes.front(),
              {Direction::forward, Status::fail, "device lost, not confirmed",
               fmt::format("{}\nIt was noticed after {}", outcome.damage.back(), occasion)});
  outcome.damage.pop_back();
  outcome.device_lost = false;
}

}  // namespace assay::harness
