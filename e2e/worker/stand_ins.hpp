#pragma once

#include <assay/api.hpp>

namespace assay::e2e {

/// The table with the `added` functions that the plain runs need and the subject lacks, made of
/// `base` ones. They serve only the calls that the layers and optimizers make.
Api with_stand_ins(Api api);

}  // namespace assay::e2e
