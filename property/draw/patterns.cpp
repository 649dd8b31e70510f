#include "property/draw/patterns.hpp"

#include <algorithm>
#include <cmath>

namespace assay::property {
namespace {

Reals log_softmax(const Operand& logits, std::size_t axis) {
  Reals values = logits.reals();
  const std::int64_t length = logits.shape[axis];
  const std::int64_t stride = row_major_strides(logits.shape)[axis];
  for (std::int64_t start = 0; start < logits.size(); ++start) {
    if ((start / stride) % length != 0) {
      continue;
    }
    const std::int64_t end = start + (length * stride);
    double largest = -kInfinity;
    for (std::int64_t index = start; index < end; index += stride) {
      largest = std::max(largest, values[index]);
    }
    double total = 0;
    for (std::int64_t index = start; index < end; index += stride) {
      total += std::exp(values[index] - largest);
    }
    for (std::int64_t index = start; index < end; index += stride) {
      values[index] = (values[index] - largest) - std::log(total);
    }
  }
  return values;
}

}  // namespace

Arguments with_scalars(Draw& draw, Arguments args, Domains domains) {
  for (const Param& param : draw.op().params) {
    if (!param.in_case || param.is_list() || args.contains(param.name)) {
      continue;
    }
    if (param.type == Type::f64) {
      args.emplace(param.name, draw.scalar(domains[std::string(param.name)]));
    } else if (param.type == Type::flag) {
      args.emplace(param.name, draw.integer(0, 1));
    }
  }
  return args;
}

std::vector<Shape> broadcast_shapes(Draw& draw, const Shape& full, std::size_t count) {
  const auto any = static_cast<std::size_t>(draw.integer(0, static_cast<int>(count) - 1));
  const auto aimed_one = static_cast<std::size_t>(draw.aim().which);
  const std::size_t whole_one = draw.aimed() ? aimed_one % count : any;
  draw.notes().broadcasts = true;
  std::vector<Shape> shapes(count, full);
  for (std::size_t index = 0; index < count; ++index) {
    if (draw.aims_at(Aim::Kind::mutual_broadcast)) {
      for (std::size_t axis = (index + aimed_one) % 2; axis < full.size(); axis += 2) {
        shapes[index][axis] = 1;
      }
    } else if (index != whole_one) {
      shapes[index] = draw.partner(full);
    }
  }
  return shapes;
}

Integers some_dims(Draw& draw, std::int64_t rank, std::int64_t count) {
  Integers dims = draw.permutation(rank);
  dims.resize(count);
  for (std::int64_t& dim : dims) {
    dim = draw.either_end(dim, rank);
  }
  return dims;
}

SliceBounds slice_bounds(Draw& draw, std::int64_t size) {
  const auto bound = [&](std::int64_t low, std::int64_t high) {
    const std::int64_t inside = draw.integer(low, high);
    return draw.percent(12) ? draw.far_integer()
                            : draw.either_end(inside, inside < size ? size : 0);
  };
  const std::int64_t start = bound(0, size / 3);
  const std::int64_t end = draw.percent(8) ? bound(0, size) : bound(size - (size / 3), size + 1);
  const std::int64_t step = draw.percent(8) ? std::abs(draw.far_integer() | 1) : draw.integer(1, 3);
  const auto place = [&](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const std::int64_t span = place(end) - place(start);
  return {{{"start", start}, {"end", end}, {"step", step}}, span > 0 ? ((span - 1) / step) + 1 : 0};
}

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Operand tensor_of(DType dtype, const Shape& shape, const Reals& values) {
  return {Array::of(dtype, shape, values)};
}

Operand mask(Draw& draw, const Shape& shape, DType dtype) { return draw.indices(shape, 2, dtype); }

void thin_out(Draw& draw, Operand& operand) {
  const Operand kept = mask(draw, operand.shape, DType::i32);
  for (std::int64_t index = 0; index < operand.size(); ++index) {
    if (kept.integer(index) == 0) {
      operand.set(index, 0);
    }
  }
}

Operand log_probabilities(Draw& draw, const Shape& shape, std::size_t axis) {
  return tensor_of(draw.dtype(), shape, log_softmax(draw.tensor(shape), axis));
}

Operand probabilities(Draw& draw, const Shape& shape, std::size_t axis) {
  Reals values = log_softmax(draw.tensor(shape, between(-2, 2).calm()), axis);
  for (double& value : values) {
    value = std::exp(value);
  }
  return tensor_of(draw.dtype(), shape, values);
}

double fill_value(Draw& draw, const Domain& domain) {
  const double value = draw.scalar(domain);
  if (!is_float(draw.dtype()) && !is_common(draw.dtype())) {
    return std::clamp(std::trunc(value) + 0.0, static_cast<double>(lowest_integer(draw.dtype())),
                      info(draw.dtype()).largest);
  }
  if (!is_float(draw.dtype())) {
    constexpr double kSmall = 1000;
    const double whole = std::trunc(value) + 0.0;
    const bool with_fraction = std::abs(whole) < kSmall && draw.percent(30);
    return with_fraction ? whole + draw.one_of({-0.75, -0.5, 0.25, 0.5}) : whole;
  }
  const double largest = info(draw.dtype()).largest;
  return std::isfinite(value) ? std::clamp(value, -largest, largest) : value;
}

}  // namespace assay::property
