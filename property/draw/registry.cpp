#include "property/draw/registry.hpp"

#include "harness/support/error.hpp"
#include "property/draw/declared.hpp"

namespace assay::property {

const Generators& all_generators() {
  static const Generators all = [] {
    Generators merged;
    for (const auto of_family :
         {activation_generators, autograd_generators, binary_generators, compare_generators,
          conv_generators,       create_generators,   fft_generators,    foreach_generators,
          index_generators,      inplace_generators,  linalg_generators, loss_generators,
          norm_generators,       optim_generators,    pool_generators,   products_generators,
          reduce_generators,     rnn_generators,      shape_generators,  sort_generators,
          spatial_generators,    step_generators,     tensor_generators, unary_generators}) {
      Generators more = of_family();
      merged.merge(more);
      if (!more.empty()) {
        throw Error("two generators are named {}", more.begin()->first);
      }
    }
    return merged;
  }();
  return all;
}

Generator generator_of(const Signature& op) {
  const std::string& name = op.declaration["generator"].text();
  if (name.empty()) {
    return [](Draw& draw) { return declared(draw); };
  }
  const auto found = all_generators().find(name);
  if (found == all_generators().end()) {
    throw Error("[{}] expected a generator named {} but found none", op.name, name);
  }
  return found->second;
}

}  // namespace assay::property
