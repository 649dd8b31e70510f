// Threads stand for ranks here. The collective suite checks results on processes and GPUs.

#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>

#include "runtime_support.hpp"

namespace assay::test {
namespace {

constexpr double kPatient = 60;

class RuntimeCommunicator : public RuntimeTest {
 protected:
  RuntimeCommunicator() : folder_(testing::TempDir() + "assay-test-XXXXXX") {
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
  }
  ~RuntimeCommunicator() override { std::filesystem::remove_all(folder_); }

  std::string file() const { return folder_ + "/group"; }

  Communicator join(int rank, int size, double timeout = kPatient) const {
    return communicator_create(("file://" + file()).c_str(), rank, size, Device::cpu(), timeout);
  }

  static void on_ranks(int size, const std::function<void(int)>& action) {
    std::vector<std::future<void>> threads;
    threads.reserve(size);
    for (int rank = 0; rank < size; ++rank) {
      threads.push_back(std::async(std::launch::async, action, rank));
    }
    for (std::future<void>& thread : threads) {
      thread.get();
    }
  }

 private:
  std::string folder_;
};

TEST_F(RuntimeCommunicator, ThreeRanksExchangeAListOfMixedDtypes) {
  on_ranks(3, [&](int rank) {
    const Communicator group = join(rank, 3);
    EXPECT_EQ(communicator_rank(group), rank);
    EXPECT_EQ(communicator_size(group), 3);

    const Tensor parameter = leaf({1.0 + rank, 7.0 * rank});
    const Tensor counts = from_values({rank == 0 ? -8 : 0, rank});
    all_reduce(group, {parameter, counts}, Reduction::avg);
    EXPECT_EQ(values(parameter), (Doubles{2, 7}));
    EXPECT_EQ(values(counts), (Doubles{-2, 1}));
    EXPECT_TRUE(parameter.requires_grad());

    communicator_weighted_sum(group, {parameter}, 0.5 * rank);
    EXPECT_EQ(values(parameter), (Doubles{3, 10.5}));

    const Tensor own = from_values({rank});
    communicator_broadcast(group, {own}, 2);
    EXPECT_EQ(values(own), Doubles{2});
    all_reduce(group, {}, Reduction::sum);
  });
}

TEST_F(RuntimeCommunicator, RanksThatDisagreeGetAnErrorAndKeepTheirTensors) {
  on_ranks(2, [&](int rank) {
    const Communicator group = join(rank, 2);
    const Tensor t = ones({4 + rank});
    const auto reduce = [&] { all_reduce(group, {t}, Reduction::sum); };
    EXPECT_TRUE(refuses("the same call on every rank", reduce));
    EXPECT_EQ(values(t), Doubles(4 + rank, 1));
    EXPECT_TRUE(refuses("failed earlier", reduce));
  });
}

TEST_F(RuntimeCommunicator, ARefusedCallLeavesItInUse) {
  const Communicator group = join(0, 1);
  const Tensor t = ones({4});
  EXPECT_TRUE(refuses("op", [&] { communicator_all_reduce(group, {t}, 5); }));
  EXPECT_TRUE(refuses("root", [&] { communicator_broadcast(group, {t}, 1); }));
  EXPECT_TRUE(refuses("tensors[1]", [&] { all_reduce(group, {t, t}, Reduction::sum); }));
  EXPECT_TRUE(
      refuses("overlapping", [&] { all_reduce(group, {t.expand({2, 4})}, Reduction::sum); }));
  EXPECT_TRUE(refuses("i32", [&] { communicator_weighted_sum(group, {from_values({1})}, 1); }));
  communicator_weighted_sum(group, {t}, 3);
  EXPECT_EQ(values(t), Doubles(4, 3));
}

TEST_F(RuntimeCommunicator, JoiningChecksItsArguments) {
  const auto at = [](const char* address) {
    return [=] { communicator_create(address, 0, 1, Device::cpu(), kPatient); };
  };
  EXPECT_TRUE(refuses("rank", [&] { join(2, 2); }));
  EXPECT_TRUE(refuses("size", [&] { join(0, 0); }));
  EXPECT_TRUE(refuses("timeout_seconds", [&] { join(0, 1, 0); }));
  EXPECT_TRUE(refuses("timeout_seconds", [&] { join(0, 1, NAN); }));
  EXPECT_TRUE(refuses("file://PATH or env://NAME", at("group")));
  EXPECT_TRUE(refuses("cannot open", at(("file://" + file() + "/below").c_str())));
}

TEST_F(RuntimeCommunicator, JoiningNamesARankThatIsAbsentOrDoubled) {
  EXPECT_TRUE(refuses("rank 1 did not join", [&] { join(0, 2, 0.05); }));
  EXPECT_TRUE(refuses("has joined through this file before", [&] { join(0, 2); }));
}

TEST_F(RuntimeCommunicator, JoiningSparesAFileThatIsNoRendezvous) {
  std::ofstream(file()) << "a user's notes";
  EXPECT_TRUE(refuses("holds other data", [&] { join(0, 1); }));
  EXPECT_EQ(std::filesystem::file_size(file()), 14);
}

using RuntimeNccl = RuntimeTest;

TEST_F(RuntimeNccl, ArgumentsAreCheckedBeforeAGpuIsNeeded) {
  const std::array<std::byte, 128> id{};
  EXPECT_TRUE(refuses("ndev", [] { nccl_init({}); }));
  EXPECT_TRUE(refuses("devlist[1]", [] { nccl_init({0, -1}); }));
  EXPECT_TRUE(refuses("each device once", [] { nccl_init({0, 0}); }));
  EXPECT_TRUE(refuses("expected rank", [&] { nccl_init_rank(2, 2, id); }));
  EXPECT_TRUE(refuses("nranks", [&] { nccl_init_rank(0, 0, id); }));
}

TEST_F(RuntimeNccl, NullHandlesAreRefusedOrIgnored) {
  const auto refused = [](char* message) {
    return refuses("expected c to be non-null", [&] { detail::throw_if_message(message); });
  };
  EXPECT_TRUE(refused(c_api().nccl_all_reduce(nullptr, nullptr, nullptr, 0)));
  EXPECT_TRUE(refused(c_api().nccl_broadcast(nullptr, nullptr, nullptr, 0)));
  EXPECT_TRUE(refuses("non-null", [] { nccl_split_rank({}, 0); }));
  EXPECT_TRUE(refuses("non-null", [] { nccl_all_reduce_rank({}, {}, {}, 0); }));
  EXPECT_TRUE(refuses("non-null", [] { nccl_broadcast_rank({}, {}, {}, 0); }));
  EXPECT_TRUE(refuses("non-null", [] { nccl_redop_premulsum_create_rank({}, 1); }));
  EXPECT_TRUE(refuses("non-null", [] { nccl_redop_destroy_rank({}, 5); }));

  EXPECT_EQ(c_api().nccl_abort_rank(nullptr), nullptr);
  c_api().nccl_destroy(nullptr);
  EXPECT_EQ(assay_last_error(), nullptr);
  c_api().nccl_destroy_rank(nullptr);
  EXPECT_EQ(assay_last_error(), nullptr);
}

/// Empty if this build has NCCL.
std::string why_no_nccl() {
  try {
    EXPECT_GE(nccl_runtime_version(), 21100);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST_F(RuntimeNccl, SaysWhetherNcclOrTheGpuIsMissing) {
  const bool has_nccl = why_no_nccl().empty();
  std::array<std::byte, 128> id{};
  if (has_nccl && cuda_is_available()) {
    setenv("NCCL_SOCKET_IFNAME", "=lo", /*replace=*/1);
    nccl_get_unique_id(id);
    EXPECT_NE(id, (std::array<std::byte, 128>{}));
    return;
  }
  const char* const missing = has_nccl ? "found no GPU" : "there is no NCCL";
  EXPECT_TRUE(refuses(missing, [] { nccl_init({0}); }));
  EXPECT_TRUE(refuses(missing, [&] { nccl_get_unique_id(id); }));
  EXPECT_TRUE(refuses(missing, [&] { nccl_init_rank(0, 1, id); }));
}

}  // namespace
}  // namespace assay::test
