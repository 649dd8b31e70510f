#include "property/patterns.hpp"

namespace assay::property {
namespace {

Arguments matmul(Draw& draw) {
  const std::size_t batch_rank = draw.one_of({0, 0, 1, 1, 2});
  std::vector<Axis> axes(batch_rank, {.max = 3, .cap = 33, .batch = true});
  axes.insert(axes.end(), {{.reduced = Reduced::in_backward},
                           {.reduced = Reduced::always},
                           {.reduced = Reduced::in_backward}});
  Shape batch = draw.shape_of(axes);
  const std::int64_t rows = batch[batch_rank];
  const std::int64_t inner = batch[batch_rank + 1];
  const std::int64_t columns = batch[batch_rank + 2];
  batch.resize(batch_rank);

  const std::vector<Shape> batches = broadcast_shapes(draw, batch, 2);
  const Shape a = draw.percent(15) ? Shape{inner} : joined(batches[0], {rows, inner});
  const Shape b = draw.percent(15) ? Shape{inner} : joined(batches[1], {inner, columns});
  return {{"a", draw.tensor(a)}, {"b", draw.tensor(b)}};
}

}  // namespace

void add_linalg_family(Registry& ops) { ops.add("matmul", kExtreme | kOffset | kLong, matmul); }

}  // namespace assay::property
