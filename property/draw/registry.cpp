#include "property/draw/registry.hpp"

#include <utility>

#include "harness/support/error.hpp"

namespace assay::property {
namespace {

Registry all_families() {
  Registry ops;
  add_activation_family(ops);
  add_autograd_family(ops);
  add_binary_family(ops);
  add_compare_family(ops);
  add_conv_family(ops);
  add_create_family(ops);
  add_device_family(ops);
  add_foreach_family(ops);
  add_index_family(ops);
  add_inplace_family(ops);
  add_linalg_family(ops);
  add_loss_family(ops);
  add_norm_family(ops);
  add_optim_family(ops);
  add_pool_family(ops);
  add_reduce_family(ops);
  add_rnn_family(ops);
  add_shape_family(ops);
  add_sort_family(ops);
  add_spatial_family(ops);
  add_step_family(ops);
  add_tensor_family(ops);
  add_unary_family(ops);
  return ops;
}

}  // namespace

void Registry::add(std::string_view op, Traits traits, Generator generator) {
  const std::string_view name = harness::signature_of(op).name;
  if (!entries_.emplace(name, Entry{traits, std::move(generator)}).second) {
    throw harness::Error("[{}] expected one generator but received a second", op);
  }
}

const Registry::Entry* Registry::find(std::string_view op) const {
  const auto found = entries_.find(op);
  return found == entries_.end() ? nullptr : &found->second;
}

const Registry& registry() {
  static const Registry ops = all_families();
  return ops;
}

}  // namespace assay::property
