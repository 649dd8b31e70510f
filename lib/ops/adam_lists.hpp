#pragma once

#include "ops/types.hpp"

namespace assay::ops {

/// The tensors of an Adam update: four lists of one length.
struct AdamLists {
  TensorList params;
  TensorList grads;
  TensorList exp_avgs;
  TensorList exp_avg_sqs;

  AdamLists slice(size_t start, size_t count) const {
    return {params.slice(start, count), grads.slice(start, count), exp_avgs.slice(start, count),
            exp_avg_sqs.slice(start, count)};
  }
};

}  // namespace assay::ops
