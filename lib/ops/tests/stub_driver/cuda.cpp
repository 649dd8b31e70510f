// Stands in for CUDA's runtime and driver, with two devices. It keeps CUDA's rules on captures and
// on the dimensions of a launch, and runs no kernel. Parameters that it ignores are left off the
// end of its functions.

#include <driver_types.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "stub.hpp"

struct CUstream_st {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long capture_id = 0;
  int captured_kernels = 0;
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
};

struct CUgraph_st {
  int kernels;
};

namespace {

constexpr size_t kCapacity = size_t{1} << 30;

// The limits of compute capability 9.0.
constexpr dim3 kLargestGrid(2147483647, 65535, 65535);
constexpr dim3 kLargestBlock(1024, 1024, 64);
constexpr int kMostThreads = 1024;
constexpr size_t kMostSharedBytes = size_t{227} << 10;

struct Launch {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

thread_local int current_device = 0;
thread_local int last_error = cudaSuccess;
thread_local Launch configured;
cudaStream_t last_stream = nullptr;
cudaStream_t released_workspace = nullptr;
int kernels_run = 0;
unsigned long long captures = 0;
std::set<std::pair<const void*, const void*>> waits;
std::set<const void*> pinned;

CUstream_st& state_of(cudaStream_t stream) {
  static CUstream_st default_stream;
  return stream != nullptr ? *stream : default_stream;
}

template <class Out, class Value>
int answer(Out* out, Value value) {
  *out = value;
  return cudaSuccess;
}

int succeed() { return cudaSuccess; }

bool fits(dim3 dims, dim3 largest) {
  return dims.x >= 1 && dims.y >= 1 && dims.z >= 1 && dims.x <= largest.x && dims.y <= largest.y &&
         dims.z <= largest.z;
}

int launch(const Launch& wanted) {
  const auto& [grid, block, shared_bytes, stream] = wanted;
  if (!fits(grid, kLargestGrid) || !fits(block, kLargestBlock) ||
      block.x * block.y * block.z > kMostThreads || shared_bytes > kMostSharedBytes) {
    return last_error = cudaErrorInvalidConfiguration;
  }
  CUstream_st& state = state_of(last_stream = stream);
  ++(state.status == cudaStreamCaptureStatusNone ? kernels_run : state.captured_kernels);
  return cudaSuccess;
}

}  // namespace

namespace at::cuda {
// Newer releases of libtorch have this.
void clearCublasWorkspacesForStream(cudaStream_t stream) { released_workspace = stream; }
}  // namespace at::cuda

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

int stub_kernels_run() { return kernels_run; }
const void* stub_last_stream() { return last_stream; }
const void* stub_take_released_workspace() { return std::exchange(released_workspace, nullptr); }
bool stub_has_waited(const void* waiting, const void* awaited) {
  return waits.contains({waiting, awaited});
}

int cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
int cudaPeekAtLastError() { return last_error; }
int cudaDriverGetVersion(int* version) { return answer(version, 13000); }
int cudaGetDeviceCount(int* count) { return answer(count, 2); }
int cudaGetDevice(int* device) { return answer(device, current_device); }
int cudaSetDevice(int device) { return answer(&current_device, device); }
int cudaDeviceSynchronize() { return cudaSuccess; }
int cuDevicePrimaryCtxGetState(int, unsigned*, int* active) { return answer(active, 1); }
int cudaGetDriverEntryPointByVersion(const char*, void** function, unsigned, unsigned long long,
                                     cudaDriverEntryPointQueryResult* found) {
  *function = reinterpret_cast<void*>(&succeed);
  return answer(found, cudaDriverEntryPointSuccess);
}

int cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = {.name = "Stub \"9000\"", .totalGlobalMem = kCapacity};
  properties->major = 9;
  properties->warpSize = 32;
  properties->sharedMemPerBlockOptin = kMostSharedBytes;
  properties->sharedMemPerBlock = size_t{48} << 10;
  properties->regsPerMultiprocessor = 1 << 16;
  properties->maxBlocksPerMultiProcessor = 32;
  properties->maxThreadsPerBlock = kMostThreads;
  std::memcpy(properties->maxGridSize, &kLargestGrid, sizeof(dim3));
  std::memcpy(properties->maxThreadsDim, &kLargestBlock, sizeof(dim3));
  properties->multiProcessorCount = 1;
  properties->maxThreadsPerMultiProcessor = 2048;
  for (int i = 0; i < 16; ++i) {
    properties->uuid.bytes[i] = static_cast<char>(0xf0 * device + i);
  }
  return cudaSuccess;
}

int cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute) {
  static const std::map<cudaDeviceAttr, int> kValues = {
      {cudaDevAttrComputeCapabilityMajor, 9},
      {cudaDevAttrComputeCapabilityMinor, 0},
      {cudaDevAttrMaxGridDimX, kLargestGrid.x},
      {cudaDevAttrMaxSharedMemoryPerBlock, 48 << 10},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, kMostSharedBytes},
      {cudaDevAttrMaxThreadsPerBlock, kMostThreads},
      {cudaDevAttrMaxThreadsPerMultiProcessor, 2048},
      {cudaDevAttrMultiProcessorCount, 1},
      {cudaDevAttrWarpSize, 32}};
  return kValues.contains(attribute) ? answer(value, kValues.at(attribute)) : cudaErrorNotSupported;
}

int cudaMalloc(void** memory, size_t bytes) {
  return bytes > kCapacity ? cudaErrorMemoryAllocation
                           : answer(memory, std::aligned_alloc(512, bytes));
}
int cudaFree(void* memory) {
  std::free(memory);
  return cudaSuccess;
}
int cudaMemcpyAsync(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
int cudaMemsetAsync(void* to, int value, size_t bytes) {
  std::memset(to, value, bytes);
  return cudaSuccess;
}
int cudaHostAlloc(void** memory, size_t bytes) {
  pinned.insert(*memory = std::malloc(bytes));
  return cudaSuccess;
}
int cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* memory) {
  return answer(&attributes->type,
                pinned.contains(memory) ? cudaMemoryTypeHost : cudaMemoryTypeUnregistered);
}
int cudaMemGetInfo(size_t* free, size_t* total) {
  *free = kCapacity / 4;
  return answer(total, kCapacity);
}

int cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return answer(greatest, -5);
}
int cudaStreamCreateWithFlags(cudaStream_t* stream) { return answer(stream, new CUstream_st); }
int cudaStreamCreateWithPriority(cudaStream_t* stream) { return answer(stream, new CUstream_st); }
int cudaStreamQuery() { return cudaSuccess; }
int cudaStreamSynchronize(cudaStream_t stream) {
  if (state_of(stream).status == cudaStreamCaptureStatusNone) {
    return cudaSuccess;
  }
  stream->status = cudaStreamCaptureStatusInvalidated;
  return cudaErrorStreamCaptureUnsupported;
}
int cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event) {
  waits.emplace(stream, event->stream);
  return cudaSuccess;
}

int cudaEventCreateWithFlags(cudaEvent_t* event) { return answer(event, new CUevent_st); }
int cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return answer(&event->stream, stream);
}
int cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecord(event, stream);
}
int cudaEventQuery() { return cudaSuccess; }
int cudaEventSynchronize() { return cudaSuccess; }
int cudaEventElapsedTime(float* milliseconds) { return answer(milliseconds, 2.5F); }
int cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

int cudaFuncSetAttribute() { return cudaSuccess; }
int cudaFuncGetAttributes(cudaFuncAttributes* attributes) {
  return answer(attributes, cudaFuncAttributes{.maxThreadsPerBlock = kMostThreads,
                                               .numRegs = 32,
                                               .ptxVersion = 90,
                                               .binaryVersion = 90});
}
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) {
  return answer(blocks, 1);
}
int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks) { return answer(blocks, 1); }
int __cudaGetKernel() { return cudaSuccess; }
int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  return answer(&configured, Launch{grid, block, shared_bytes, stream});
}
int __cudaPopCallConfiguration() { return cudaSuccess; }
int __cudaLaunchKernel() { return launch(configured); }
int cudaLaunchKernel(const void*, dim3 grid, dim3 block, void**, size_t shared_bytes,
                     cudaStream_t stream) {
  return launch({grid, block, shared_bytes, stream});
}

int cudaLaunchKernelExC(const cudaLaunchConfig_t* wanted) {
  return launch({wanted->gridDim, wanted->blockDim, wanted->dynamicSmemBytes, wanted->stream});
}

int cudaThreadExchangeStreamCaptureMode() { return cudaSuccess; }
int cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return answer(status, state_of(stream).status);
}
int cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                             unsigned long long* id) {
  *id = state_of(stream).capture_id;
  return cudaStreamIsCapturing(stream, status);
}
int cudaStreamBeginCapture(cudaStream_t stream) {
  if (stream == nullptr || stream->status != cudaStreamCaptureStatusNone) {
    return cudaErrorIllegalState;
  }
  return answer(stream, CUstream_st{cudaStreamCaptureStatusActive, ++captures});
}
int cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const CUstream_st ended = std::exchange(state_of(stream), {});
  return ended.status == cudaStreamCaptureStatusActive
             ? answer(graph, new CUgraph_st{ended.captured_kernels})
             : cudaErrorStreamCaptureInvalidated;
}
int cudaGraphGetNodes(cudaGraph_t graph, void*, size_t* count) {
  return answer(count, graph->kernels);
}
int cudaGraphInstantiateWithFlags(cudaGraph_t* instance, cudaGraph_t graph) {
  return answer(instance, new CUgraph_st(*graph));
}
int cudaGraphLaunch(cudaGraph_t instance, cudaStream_t stream) {
  kernels_run += instance->kernels;
  return answer(&last_stream, stream);
}
int cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}
int cudaGraphExecDestroy(cudaGraph_t instance) { return cudaGraphDestroy(instance); }
}
// NOLINTEND(bugprone-reserved-identifier)
