// Stands in for NVML. It knows the second of the stub's two devices, and not the first.

#include <cstdio>
#include <string_view>

extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlSystemGetDriverVersion(char* text, unsigned length) {
  std::snprintf(text, length, "580.1");
  return 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid) {
  return std::string_view(uuid) == "GPU-f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff" ? 0 : 6;
}

int nvmlDeviceGetUtilizationRates(void*, unsigned* rates) {
  rates[0] = 42;
  rates[1] = 7;
  return 0;
}

// libtorch asks for these when it words an out-of-memory error.
int nvmlDeviceGetHandleByPciBusId_v2() { return 0; }
int nvmlDeviceGetNvLinkRemoteDeviceType() { return 0; }
int nvmlDeviceGetNvLinkRemotePciInfo_v2() { return 0; }
int nvmlSystemGetCudaDriverVersion_v2() { return 0; }
int nvmlDeviceGetComputeRunningProcesses(void*, unsigned* count) { return *count = 0; }
}
