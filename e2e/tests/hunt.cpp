#include "e2e/hunt.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "e2e/suite.hpp"
#include "e2e/training/requests.hpp"
#include "harness/execution/tensors.hpp"

namespace assay::e2e {
namespace {

using namespace harness;

/// Trains in this process. What it does when asked for a sabotage is up to the test.
class InProcess : public Subject {
 public:
  enum class OnSabotage : std::uint8_t { plant, ignore, refuse };

  explicit InProcess(OnSabotage conduct) : conduct_(conduct) {}

  Outcome run(const Case& /*test*/) override { return {}; }

  Outcome request(const Json& message) override {
    if (conduct_ == OnSabotage::refuse && message.contains("sabotage")) {
      return {.problem = Problem{Status::fail, Direction::backward, "refused"}};
    }
    Json obeyed = message;
    if (conduct_ == OnSabotage::ignore) {
      obeyed.erase("sabotage");
    }
    return answer_request(Tensors(library_, {}), Field(obeyed)).value();
  }

 private:
  OnSabotage conduct_;
  Library library_{"libassay.so", "assay_"};
};

Status fate_with(InProcess::OnSabotage conduct) {
  InProcess subject(conduct);
  Hunter hunter({}, {}, Path(ASSAY_SOURCE_DIR) / "cases");
  const Check clipping{"e2e", "clipping", topic_of(nn::recipe_named("mlp"))};
  return hunter.hunt(subject, clipping, {}).at(0).status;
}

TEST(Hunter, OnlyAFailedAssertionCatchesASabotage) {
  EXPECT_EQ(fate_with(InProcess::OnSabotage::plant), Status::pass);
  EXPECT_EQ(fate_with(InProcess::OnSabotage::ignore), Status::fail);
  EXPECT_EQ(fate_with(InProcess::OnSabotage::refuse), Status::fail);
}

}  // namespace
}  // namespace assay::e2e
