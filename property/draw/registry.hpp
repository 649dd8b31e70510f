#pragma once

#include <functional>
#include <map>
#include <string_view>

#include "property/draw/draw.hpp"

namespace assay::property {

/// Draws the arguments of one valid call.
using Generator = std::function<Arguments(Draw&)>;

/// Hand-written generators, by the name that a declaration gives as its `generator`.
using Generators = std::map<std::string_view, Generator>;

/// The one that the op names, or else that of its declared shapes.
Generator generator_of(const Signature& op);

/// Those of all families.
const Generators& all_generators();

// Each is defined in generators/<family>.cpp.
Generators activation_generators();
Generators autograd_generators();
Generators binary_generators();
Generators compare_generators();
Generators conv_generators();
Generators create_generators();
Generators fft_generators();
Generators foreach_generators();
Generators index_generators();
Generators inplace_generators();
Generators linalg_generators();
Generators loss_generators();
Generators norm_generators();
Generators optim_generators();
Generators pool_generators();
Generators products_generators();
Generators reduce_generators();
Generators rnn_generators();
Generators shape_generators();
Generators sort_generators();
Generators spatial_generators();
Generators step_generators();
Generators tensor_generators();
Generators unary_generators();

}  // namespace assay::property
