// The op library with calls that succeed, and leave the simulated device lost behind them.

#include <cstdlib>
#include <filesystem>

#include "next.hpp"

namespace {

void lose_device_if(bool condition) {
  if (condition) {
    void* simulator = dlopen("libassay_sim.so", RTLD_NOW | RTLD_NOLOAD);
    reinterpret_cast<void (*)()>(dlsym(simulator, "assay_sim_lose_device"))();
  }
}

}  // namespace

/// On an empty tensor.
char* assay_ceil(AssayTensor t, AssayTensor* result) {
  char* error = next(assay_ceil, "assay_ceil")(t, result);
  lose_device_if(assay_numel(t) == 0);
  return error;
}

/// Always.
char* assay_cos(AssayTensor t, AssayTensor* result) {
  char* error = next(assay_cos, "assay_cos")(t, result);
  lose_device_if(true);
  return error;
}

/// Once, in whichever process comes first.
char* assay_exp(AssayTensor t, AssayTensor* result) {
  char* error = next(assay_exp, "assay_exp")(t, result);
  const char* marker = std::getenv("POISON_MARKER");
  lose_device_if(marker != nullptr && std::filesystem::create_directory(marker));
  return error;
}

/// When it refuses a null tensor.
char* assay_trunc(AssayTensor t, AssayTensor* result) {
  lose_device_if(t == nullptr);
  return next(assay_trunc, "assay_trunc")(t, result);
}
