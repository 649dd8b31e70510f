// The op library with the fault in its all-reduce that the variable FAULT names.

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "cli/tests/subjects/next.hpp"

namespace {

bool has_fault(std::string_view name) {
  const char* fault = std::getenv("FAULT");
  return fault != nullptr && name == fault;
}

/// The memory that a careless back end takes for a view's elements, or null for the right one.
AssayTensor wrong_memory(AssayTensor t) {
  AssayTensor wrong = nullptr;
  if (has_fault("memory_order") && assay_ndim(t) == 2 && assay_stride(t, 0) == 1) {
    assay_free_string(assay_transpose(t, 0, 1, &wrong));
  } else if (has_fault("start_of_storage") && assay_is_contiguous(t) == 0) {
    const std::int64_t count = assay_numel(t);
    const std::int64_t step = 1;
    assay_free_string(assay_as_strided(t, &count, 1, &step, 0, &wrong));
  }
  return wrong;
}

}  // namespace

char* assay_communicator_all_reduce(AssayCommunicator c, const AssayTensor* tensors,
                                    int tensors_len, int op) {
  if (assay_communicator_rank(c) == 1 && has_fault("killed")) {
    std::raise(SIGKILL);
  }
  if (assay_communicator_rank(c) == 1 && has_fault("frozen")) {
    std::raise(SIGSTOP);
  }
  std::vector<AssayTensor> passed(tensors, tensors + tensors_len);
  std::vector<AssayTensor> views;
  for (AssayTensor& tensor : passed) {
    if (auto* const view = wrong_memory(tensor)) {
      tensor = views.emplace_back(view);
    }
  }
  char* error = next(assay_communicator_all_reduce, "assay_communicator_all_reduce")(
      c, passed.data(), tensors_len, op);
  for (auto* const view : views) {
    assay_free_tensor(view);
  }
  return error;
}
