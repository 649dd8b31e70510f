// The process that holds a subject. The driver starts it; people don't.

#include <cstdio>
#include <string>
#include <vector>

#include "harness/execution/server.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 4) {
    std::fputs("usage: assay-worker LIBRARY PREFIX DEVICE raw|workarounds\n", stderr);
    return 2;
  }
  assay::harness::serve_subject({.library = arguments[0],
                                 .prefix = arguments[1],
                                 .device = assay::harness::parse_device(arguments[2]),
                                 .raw = arguments[3] == "raw"});
  return 0;
}
