#include "e2e/judge/planting.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "e2e/judge/suite.hpp"
#include "e2e/worker/requests.hpp"
#include "harness/c_worker/tensors.hpp"

namespace assay::e2e {
namespace {

using namespace harness;

/// Trains in this process. What it does when asked for a planted fault is up to the test.
class InProcess : public Subject {
 public:
  enum class OnFault : std::uint8_t { plant, ignore, refuse };

  explicit InProcess(OnFault conduct) : conduct_(conduct) {}

  Outcome run(const Case& /*test*/) override { return {}; }

  Outcome request(const Json& message) override {
    if (conduct_ == OnFault::refuse && message.contains("fault")) {
      return {.problem = Problem{Status::fail, Direction::backward, "refused"}};
    }
    Json obeyed = message;
    if (conduct_ == OnFault::ignore) {
      obeyed.erase("fault");
    }
    return answer_request(Tensors(library_, {}), Field(obeyed)).value();
  }

 private:
  OnFault conduct_;
  Library library_{"libassay.so", "assay_"};
};

Status result_with(InProcess::OnFault conduct) {
  InProcess subject(conduct);
  Planter planter({}, {}, Path(ASSAY_SOURCE_DIR) / "cases");
  const Check clipping{"e2e", "clipping", topic_of(nn::recipe_named("mlp"))};
  return planter.plant_all(subject, clipping, {}).at(0).status;
}

TEST(Planter, OnlyAFailedAssertionCatchesAFault) {
  EXPECT_EQ(result_with(InProcess::OnFault::plant), Status::pass);
  EXPECT_EQ(result_with(InProcess::OnFault::ignore), Status::fail);
  EXPECT_EQ(result_with(InProcess::OnFault::refuse), Status::fail);
}

}  // namespace
}  // namespace assay::e2e
