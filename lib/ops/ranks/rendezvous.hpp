#pragma once

#include <string_view>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "ops/ranks/collective.hpp"

namespace assay::ops::ranks {

/// A key-value store that all ranks of one group have reached.
struct Rendezvous {
  c10::intrusive_ptr<c10d::Store> store;
  int rank;
  int size;
  Timeout timeout;
  /// All ranks are known to be on this host, so nothing need listen beyond loopback.
  bool is_local;
};

/// Opens the store at `file://PATH` or `env://NAME`, and waits there for the other ranks.
Rendezvous meet(std::string_view address, int rank, int size, Timeout timeout);

}  // namespace assay::ops::ranks
