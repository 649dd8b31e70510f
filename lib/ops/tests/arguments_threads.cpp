#include <thread>

#include "arguments_support.hpp"

namespace assay::ops::test {
namespace {

using Threads = CTest;

TEST_F(Threads, ReadOneTensorAtOnce) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 200;
  AssayTensor leaf = call(assay_set_requires_grad, tensor({2, 2}, {1, 2, 3, 4}), 1);
  AssayTensor shared = call(assay_transpose, leaf, 0, 1);
  const auto read = [&] {
    for (int round = 0; round < kRounds; ++round) {
      AssayTensor alias = nullptr;
      AssayTensor doubled = nullptr;
      ASSERT_EQ(message_of(assay_shallow_clone(shared, &alias)), "");
      ASSERT_EQ(message_of(assay_add(shared, alias, &doubled)), "");
      EXPECT_EQ(values(doubled), (Values{2, 6, 4, 8}));
      assay_free_tensor(alias);
      assay_free_tensor(doubled);
    }
  };
  std::vector<std::jthread> readers;
  readers.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) {
    readers.emplace_back(read);
  }
}

}  // namespace
}  // namespace assay::ops::test
