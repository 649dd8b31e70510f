#include "cli/nightly/stage_results.hpp"

#include <gmock/gmock.h>

namespace assay::cli::nightly {
namespace {

using namespace harness;
using testing::ElementsAre;
using testing::HasSubstr;

const ResultKey kKey{"golden", "binary", "add", "values", DType::f32, Direction::forward};

Result failed(Status status) {
  return {.status = status, .cases = 5, .failures = {{status, "values", "got 2", {}, "", 3}}};
}

Result raw_result_given(const Results& plain) {
  Results raw = {{kKey, failed(Status::crash)}};
  excuse_worked_around(raw, plain);
  return raw.at(kKey);
}

Result on_a_gpu(Status status, const std::string& reason) {
  Results results = {{kKey, {.status = status, .not_run = 1, .reason = reason}}};
  require_gpu(results);
  return results.at(kKey);
}

TEST(RawPass, AFailureThatTheWorkaroundsRemoveIsKnown) {
  const Result result = raw_result_given({{kKey, {.status = Status::pass, .cases = 5}}});
  EXPECT_EQ(result.status, Status::known);
  EXPECT_EQ(result.known_cases, 3);
  EXPECT_TRUE(result.failures.empty());
  EXPECT_THAT(result.notes, ElementsAre("crash: got 2"));
}

TEST(RawPass, AFailureStaysUnlessTheSameCasesHeldWithTheWorkarounds) {
  ResultKey other_dtype = kKey;
  other_dtype.dtype = DType::f16;
  for (const Results& plain :
       {Results{{kKey, failed(Status::fail)}}, Results{{kKey, {.status = Status::skip}}},
        Results{{other_dtype, {.status = Status::pass}}}}) {
    EXPECT_EQ(raw_result_given(plain).status, Status::crash);
  }
}

TEST(AttentionPass, ComparesNothingUnlessACaseMetItsAnswer) {
  ResultKey law = kKey;
  law.check = "invalid";
  ResultKey half = kKey;
  half.dtype = DType::f16;
  Results results = {{law, {.status = Status::pass, .cases = 5}}};
  EXPECT_FALSE(compared_nothing(results));
  results[kKey] = {.status = Status::unsupported, .not_run = 5};
  EXPECT_TRUE(compared_nothing(results));
  results[half] = {.status = Status::pass, .cases = 1, .not_run = 4};
  EXPECT_FALSE(compared_nothing(results));
}

TEST(OnAGpu, ASkipForWantOfACardFails) {
  for (const std::string reason :
       {"no GPU here", "unsupported: there is no CUDA device: this is a CPU-only build"}) {
    // A result is `pass` if only some of its cases were skipped.
    for (const Status status : {Status::skip, Status::pass}) {
      const Result result = on_a_gpu(status, reason);
      EXPECT_EQ(result.status, Status::fail);
      EXPECT_THAT(result.failures.at(0).message, HasSubstr(reason));
    }
  }
}

TEST(OnAGpu, OtherSkipsStaySkips) {
  EXPECT_EQ(on_a_gpu(Status::skip, "the time budget ran out").status, Status::skip);
  EXPECT_EQ(on_a_gpu(Status::skip, "needs a second GPU").status, Status::skip);
}

}  // namespace
}  // namespace assay::cli::nightly
