#include "e2e/worker/stand_ins.hpp"

#include <cmath>
#include <limits>

#include "e2e/worker/replacing.hpp"

namespace assay::e2e {
namespace {

char* select_rows(AssayTensor weight, AssayTensor indices, std::int64_t /*padding_idx*/,
                  int /*scale_grad_by_freq*/, int /*sparse*/, AssayTensor* result) {
  const Tensor tokens = borrow(indices);
  std::vector<std::int64_t> shape = tokens.shape();
  shape.push_back(-1);
  return give(borrow(weight).index_select(0, tokens.flatten(0, -1)).reshape(shape), result);
}

char* attend_by_matmul(AssayTensor query, AssayTensor key, AssayTensor value,
                       AssayTensor /*attn_mask*/, double /*dropout_p*/, int is_causal, double scale,
                       AssayTensor* result) {
  const Tensor keys = borrow(key).transpose(-2, -1);
  const double factor = scale > 0 ? scale : 1 / std::sqrt(static_cast<double>(keys.shape(-2)));
  Tensor scores = matmul(borrow(query), keys) * factor;
  if (is_causal != 0) {
    scores =
        scores.masked_fill(ones_like(scores).triu(1), -std::numeric_limits<double>::infinity());
  }
  return give(matmul(scores.softmax(-1), borrow(value)), result);
}

void require_plain_update(bool plain) {
  if (!plain) {
    throw Error("unsupported: this update needs the subject's own capturable optimizers");
  }
}

char* sgd_by_foreach(const AssayTensor* params, const AssayTensor* grads,
                     const AssayTensor* /*momentum_buffers*/, int /*buffer_count*/, int count,
                     AssayTensor lr, double momentum, double weight_decay, AssayTensor found_inf) {
  require_plain_update(momentum == 0 && weight_decay == 0 && found_inf == nullptr);
  foreach_add_list_(borrow(params, count), borrow(grads, count), -borrow(lr).item<double>());
  return nullptr;
}

template <auto FusedAdam>
char* adam_by_fused(const AssayTensor* params, const AssayTensor* grads,
                    const AssayTensor* exp_avgs, const AssayTensor* exp_avg_sqs,
                    const AssayTensor* steps, int count, AssayTensor lr, double beta1, double beta2,
                    double eps, double weight_decay, AssayTensor found_inf) {
  require_plain_update(found_inf == nullptr);
  std::vector<std::int64_t> counts;
  for (const Tensor& step : borrow(steps, count)) {
    counts.push_back((step += 1).item<std::int64_t>());
  }
  FusedAdam(borrow(params, count), borrow(grads, count), borrow(exp_avgs, count),
            borrow(exp_avg_sqs, count), borrow(lr).item<double>(), beta1, beta2, eps, weight_decay,
            counts, /*grad_scale=*/{}, /*found_inf=*/{});
  return nullptr;
}

template <class Function>
void fill(Function& entry, Function stand_in) {
  if (entry == nullptr) {
    entry = stand_in;
  }
}

}  // namespace

Api with_stand_ins(Api api) {
  fill(api.embedding, select_rows);
  fill(api.scaled_dot_product_attention, attend_by_matmul);
  fill(api.capturable_sgd_, sgd_by_foreach);
  fill(api.capturable_adam_, &adam_by_fused<fused_adam_>);
  fill(api.capturable_adamw_, &adam_by_fused<fused_adamw_>);
  return api;
}

}  // namespace assay::e2e
