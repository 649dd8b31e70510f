#include <dlfcn.h>

#include <array>
#include <list>
#include <nlohmann/json.hpp>

#include "runtime_support.hpp"

namespace assay::test {
namespace {

using RuntimeDevice = RuntimeTest;

TEST_F(RuntimeDevice, MallocTrimReturnsFreedMemory) {
  // The last block stays, so that freeing the others cannot just shrink the heap.
  std::list<std::array<char, 16384>> blocks(512);
  blocks.erase(blocks.begin(), std::prev(blocks.end()));
  const bool returned = malloc_trim();
#if defined(__SANITIZE_ADDRESS__) || !defined(__GLIBC__)
  GTEST_SKIP() << "the blocks did not come from glibc's allocator";
#endif
  EXPECT_TRUE(returned);
}

TEST_F(RuntimeDevice, SetNumThreadsSizesThePool) {
  EXPECT_TRUE(refuses("[set_num_threads]", [] { set_num_threads(0); }));
  EXPECT_TRUE(refuses("[set_num_threads]", [] { set_num_threads(-1); }));

  const auto pool_size = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_threads"));
  if (pool_size == nullptr) {
    GTEST_SKIP() << "this libtorch does not use OpenMP";
  }
  const int before = pool_size();
  for (const int threads : {1, 2, before}) {
    set_num_threads(threads);
    EXPECT_EQ(pool_size(), threads);
  }
}

/// libtorch compares in f32, where these two numbers are one.
bool compares_integers_exactly() { return from_values({16777217}).gt(16777216).item<bool>(); }

TEST_F(RuntimeDevice, WorkaroundsStartOnAndSwitchForTheWholeProcess) {
  EXPECT_TRUE(compares_integers_exactly());
  set_workarounds(false);
  EXPECT_FALSE(compares_integers_exactly());
  on_another_thread([] { EXPECT_FALSE(compares_integers_exactly()); });
  set_workarounds(true);
  EXPECT_TRUE(compares_integers_exactly());
}

TEST_F(RuntimeDevice, ArgumentChecksStayWithoutWorkarounds) {
  set_workarounds(false);
  EXPECT_TRUE(refuses("reduction", [] { mse_loss(ones({1}), ones({1}), 7); }));
  set_workarounds(true);
}

TEST_F(RuntimeDevice, BuildInfoIsJsonThatNamesLibtorch) {
  const char* borrowed = build_info();
  const std::string first = borrowed;
  EXPECT_EQ(build_info(), first);
  const auto info = nlohmann::json::parse(borrowed);
  EXPECT_TRUE(info.at("libtorch").get<std::string>().starts_with("2."));
  EXPECT_FALSE(info.at("cpu_capability").get<std::string>().empty());
}

}  // namespace
}  // namespace assay::test
