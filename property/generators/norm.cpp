#include "property/patterns.hpp"

namespace assay::property {
namespace {

Domain epsilon() { return only({1e-5, 1e-5, 1e-3, 0.1, 1e-6}); }

Arguments layer_norm(Draw& draw) {
  std::vector<Axis> axes(draw.rank(1, 4), {.reduced = Reduced::in_backward, .batch = true});
  axes.back() = {.min = 1, .max = 8, .reduced = Reduced::always};
  const Shape shape = draw.shape_of(axes);
  const std::int64_t width = shape.back();
  return {{"input", draw.tensor(shape)},
          {"weight", draw.maybe(draw.tensor({width}))},
          {"bias", draw.maybe(draw.tensor({width}))},
          {"normalized_size", width},
          {"eps", draw.scalar(epsilon())}};
}

}  // namespace

void add_norm_family(Registry& ops) {
  ops.add("native_layer_norm", kExtreme | kOffset | kLong, layer_norm);
}

}  // namespace assay::property
