// The op library's NCCL code over stubs of NCCL and CUDA. This shows what it asks of them, and
// what it does when they fail. It shows nothing about values.

#include <unistd.h>

#include <array>
#include <filesystem>
#include <future>

#include "../../../api/tests/support.hpp"
#include "../stub_driver/stub.hpp"
#include "stub.hpp"

namespace assay::test {
namespace {

using stub::stub_nccl;
using stub::StubNccl;
using Fault = StubNccl::Fault;

constexpr int kSum = static_cast<int>(Reduction::sum);

Tensor on_gpu(int device, DType dtype = DType::f32) {
  return empty({4, 6}, dtype, Device::cuda(device));
}

RankComm lone_rank(int device) {
  std::array<std::byte, 128> id{};
  nccl_get_unique_id(id);
  const DeviceGuard guard(device);
  return nccl_init_rank(0, 1, id);
}

const void* cuda_stream_of(const Stream& stream) {
  const StreamGuard guard(stream);
  on_gpu(stream.device_index()).fill_(1);
  return stub_last_stream();
}

/// Every test must keep NCCL's rules, release its communicators and restore the current device.
class OverStubNccl : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(nccl_.misuses, 0);
    EXPECT_EQ(nccl_.open_groups, 0);
    EXPECT_EQ(nccl_.live_communicators, 0);
    EXPECT_EQ(get_current_device(), 0);
    nccl_.fault = Fault::none;
    nccl_.aborts = 0;
    nccl_.misuses = 0;
    nccl_.collectives.clear();
    std::filesystem::remove(file_);
  }

  Communicator join(double timeout) const {
    return communicator_create(("file://" + file_).c_str(), 0, 1, Device::cuda(1), timeout);
  }

  StubNccl& nccl_ = stub_nccl();
  std::string file_ = testing::TempDir() + "assay-stub-nccl-" + std::to_string(getpid());
};

TEST_F(OverStubNccl, AGroupUsesEachRanksDeviceAndDefaultStream) {
  const Comms group = nccl_init({1, 0});
  const StreamGuard elsewhere(Stream::create(0));
  nccl_all_reduce(group, {on_gpu(1), on_gpu(0)}, {}, Reduction::max);
  ASSERT_EQ(nccl_.collectives.size(), 2);
  EXPECT_EQ(nccl_.collectives[0].device, 1);
  EXPECT_EQ(nccl_.collectives[1].device, 0);
  EXPECT_EQ(nccl_.collectives[1].argument, static_cast<int>(Reduction::max));
  EXPECT_EQ(nccl_.collectives[1].stream, nullptr);
}

TEST_F(OverStubNccl, AGroupRefusesBeforeItQueuesAnything) {
  const Comms group = nccl_init({0, 1});
  const auto with_second = [&](const Tensor& t) {
    return [&] { nccl_broadcast(group, {on_gpu(0), t}, {}, 0); };
  };
  EXPECT_TRUE(refuses("tensors[1]", with_second(on_gpu(0))));
  EXPECT_TRUE(refuses("tensors[1]", with_second(on_gpu(1, DType::i32))));
  EXPECT_TRUE(refuses("tensors[1]", with_second(on_gpu(1).narrow(0, 0, 2))));
  EXPECT_TRUE(refuses("tensors[1]", with_second(on_gpu(1).narrow(0, 0, 1).expand({4, 6}))));
  EXPECT_TRUE(refuses("streams[1]", [&] {
    nccl_broadcast(group, {on_gpu(0), on_gpu(1)}, {Stream(), Stream::create(0)}, 0);
  }));
  const RankComm second = nccl_split_rank(group, 1);
  EXPECT_TRUE(refuses("split off", with_second(on_gpu(1))));
  EXPECT_TRUE(refuses("split off", [&] { nccl_split_rank(group, 1); }));
  EXPECT_TRUE(nccl_.collectives.empty());
  EXPECT_EQ(nccl_.aborts, 0);
}

TEST_F(OverStubNccl, AViewIsCopiedOnAStreamThatWaitsForTheCurrentOne) {
  const RankComm rank = lone_rank(1);
  const Stream side = Stream::create(1);
  const void* const side_stream = cuda_stream_of(side);
  const Tensor whole = on_gpu(1);
  const int kernels_before = stub_kernels_run();
  nccl_all_reduce_rank(rank, {whole}, side, kSum);
  EXPECT_EQ(stub_kernels_run(), kernels_before);
  nccl_all_reduce_rank(rank, {whole.narrow(1, 0, 5)}, side, kSum);
  EXPECT_EQ(stub_kernels_run(), kernels_before + 2);
  EXPECT_EQ(stub_last_stream(), side_stream);
  EXPECT_TRUE(stub_has_waited(side_stream, nullptr));
  ASSERT_EQ(nccl_.collectives.size(), 2);
  EXPECT_NE(nccl_.collectives[1].data, nccl_.collectives[0].data);
  EXPECT_EQ(nccl_.collectives[1].count, 20);
  EXPECT_EQ(nccl_.collectives[1].stream, side_stream);
}

TEST_F(OverStubNccl, APremulsumCodeIsForItsOwnRankAndF32) {
  const RankComm rank = lone_rank(0);
  const int op = nccl_redop_premulsum_create_rank(rank, 0.5F);
  const auto reduce = [&](const RankComm& on, DType dtype) {
    return [&on, dtype, op] { nccl_all_reduce_rank(on, {on_gpu(0, dtype)}, {}, op); };
  };
  EXPECT_TRUE(refuses("f64", reduce(rank, DType::f64)));
  EXPECT_TRUE(refuses("expected op", reduce(lone_rank(0), DType::f32)));
  reduce(rank, DType::f32)();
  EXPECT_EQ(nccl_.collectives.at(0).argument, op);
  nccl_redop_destroy_rank(rank, op);
  EXPECT_TRUE(refuses("expected op", reduce(rank, DType::f32)));
}

TEST_F(OverStubNccl, ALoneRanksPremulsumGoesInWholeBlocksAndARest) {
  using Parts = std::vector<std::pair<std::ptrdiff_t, std::size_t>>;
  const auto parts_of = [&](const RankComm& rank, std::int64_t count, int op) {
    nccl_.collectives.clear();
    nccl_all_reduce_rank(rank, {empty({count}, DType::f32, Device::cuda(0))}, {}, op);
    Parts parts;
    for (const StubNccl::Collective& part : nccl_.collectives) {
      const auto* const start = static_cast<const float*>(nccl_.collectives.front().data);
      parts.emplace_back(static_cast<const float*>(part.data) - start, part.count);
    }
    return parts;
  };
  const RankComm lone = lone_rank(0);
  const int op = nccl_redop_premulsum_create_rank(lone, 0.5F);
  EXPECT_EQ(parts_of(lone, 4097, op), (Parts{{0, 4096}, {4096, 1}}));
  EXPECT_EQ(parts_of(lone, 8192, op), (Parts{{0, 8192}}));
  EXPECT_EQ(parts_of(lone, 4095, op), (Parts{{0, 4095}}));
  EXPECT_EQ(parts_of(lone, 4097, kSum), (Parts{{0, 4097}}));

  const RankComm paired = nccl_split_rank(nccl_init({0, 1}), 0);
  const int paired_op = nccl_redop_premulsum_create_rank(paired, 0.5F);
  EXPECT_EQ(parts_of(paired, 4097, paired_op), (Parts{{0, 4097}}));
}

TEST_F(OverStubNccl, TheRanksOfAGroupLeaveWithTheirLastHandle) {
  Comms group = nccl_init({0, 1});
  RankComm first = nccl_split_rank(group, 0);
  group = {};
  EXPECT_EQ(nccl_.live_communicators, 2);
  first = {};
  EXPECT_EQ(nccl_.live_communicators, 0);

  group = nccl_init({0, 1});
  first = nccl_split_rank(group, 0);
  RankComm second = nccl_split_rank(group, 1);
  group = {};
  first = {};
  second = {};
  EXPECT_EQ(nccl_.aborts, 0);
}

TEST_F(OverStubNccl, NoRankWaitsToLeaveWithOneThatWasAborted) {
  {
    const Comms group = nccl_init({0, 1});
    nccl_abort_rank(nccl_split_rank(group, 1));
    EXPECT_EQ(nccl_.aborts, 1);
  }
  EXPECT_EQ(nccl_.aborts, 2);
}

TEST_F(OverStubNccl, AFailureInsideTheGroupClosesItAndAborts) {
  const Comms group = nccl_init({0, 1});
  nccl_.fault = Fault::refuses_collectives;
  const auto reduce = [&] { nccl_all_reduce(group, {on_gpu(0), on_gpu(1)}, {}, Reduction::sum); };
  EXPECT_TRUE(refuses("ncclAllReduce failed", reduce));
  EXPECT_EQ(nccl_.aborts, 2);
  EXPECT_TRUE(refuses("aborted", reduce));
}

TEST_F(OverStubNccl, AbortEndsACallInFlightOnAnotherThread) {
  const RankComm rank = lone_rank(1);
  const Tensor t = on_gpu(1);
  nccl_.fault = Fault::peer_is_silent;
  nccl_.vain_polls = 0;
  auto call = std::async(std::launch::async, [&] {
    return refuses("aborted", [&] { nccl_all_reduce_rank(rank, {t}, {}, kSum); });
  });
  while (nccl_.vain_polls == 0 &&
         call.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
  }
  nccl_abort_rank(rank);
  EXPECT_TRUE(call.get());
  nccl_abort_rank(rank);
  EXPECT_EQ(nccl_.aborts, 1);
}

TEST_F(OverStubNccl, TheCommunicatorTimesOutOnASilentPeer) {
  const Communicator group = join(0.5);
  all_reduce(group, {on_gpu(1)}, Reduction::min);
  nccl_.fault = Fault::peer_is_silent;
  EXPECT_TRUE(refuses("timed out", [&] { all_reduce(group, {on_gpu(1)}, Reduction::sum); }));
  EXPECT_EQ(nccl_.aborts, 1);
}

TEST_F(OverStubNccl, TheCommunicatorTimesOutWhileItJoins) {
  nccl_.fault = Fault::peer_is_silent;
  EXPECT_TRUE(refuses("timed out", [&] { join(0.05); }));
  EXPECT_EQ(nccl_.aborts, 1);
}

TEST_F(OverStubNccl, TheCommunicatorReportsALostPeerAndRefusesACapture) {
  const Communicator group = join(60);
  const Tensor t = on_gpu(1);
  const auto reduce = [&] { all_reduce(group, {t}, Reduction::sum); };
  {
    const DeviceGuard guard(1);
    EXPECT_TRUE(refuses("cannot be captured", [&] { Graph::capture(reduce); }));
  }
  nccl_.fault = Fault::peer_is_gone;
  EXPECT_TRUE(refuses("remote process exited", reduce));
  EXPECT_EQ(nccl_.aborts, 1);
}

}  // namespace
}  // namespace assay::test
