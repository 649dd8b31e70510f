// The process that holds a subject. The driver starts it; people don't.

#include <cstdio>
#include <exception>

#include "e2e/collective/probes/requests.hpp"
#include "e2e/runtime/probes/requests.hpp"
#include "e2e/worker/requests.hpp"
#include "harness/c_worker/requests.hpp"
#include "harness/c_worker/server.hpp"
#include "perf/workloads/requests.hpp"

int main(int argc, char** argv) {
  using namespace assay;
  if (argc != 2) {
    std::fputs("assay-worker is started by assay\n", stderr);
    return 2;
  }
  try {
    harness::serve_subject(
        harness::decode_subject_options(argv[1]),
        {harness::answer_request, property::runtime::answer_request,
         property::collective::answer_request, e2e::answer_request, perf::answer_request});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "assay-worker: %s\n", error.what());
    return 2;
  }
  return 0;
}
