#include "harness/c_worker/tensors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "harness/case/repeated_tensors.hpp"

namespace assay::harness {
namespace {

// Enough to hold a vector store, and a multiple of 64 bytes so that alignment is unchanged.
constexpr std::int64_t kGuardElements = 32;
// Finite, because arithmetic on a NaN would leave it as it was.
constexpr std::array kGuardValues = {113.0, -107.0, 101.0};
constexpr int kHighestRank = 64;

Layout behind_guards(const Operand& operand) {
  Layout layout = layout_of(operand);
  layout.offset += kGuardElements;
  return layout;
}

}  // namespace

TensorHandle Tensors::own(AssayTensor tensor) const {
  return {tensor, library_->get(&Api::free_tensor)};
}

TensorHandle Tensors::upload(const Array& values) const {
  return make(&Api::from_blob, never_null(values.bytes.data()), never_null(values.shape.data()),
              static_cast<int>(values.rank()), static_cast<int>(values.dtype),
              static_cast<int>(device_.type), device_.index);
}

Array Tensors::download(AssayTensor tensor) const {
  const int code = library_->get(&Api::dtype)(tensor);
  const int rank = library_->get(&Api::ndim)(tensor);
  const std::optional<DType> dtype = dtype_with_code(code);
  if (!dtype || rank < 0 || rank > kHighestRank) {
    throw Refusal(fmt::format("a result has the dtype code {} and {} dims", code, rank));
  }
  Shape shape(rank);
  for (int dim = 0; dim < rank; ++dim) {
    shape[dim] = library_->get(&Api::shape)(tensor, dim);
    if (shape[dim] < 0) {
      throw Refusal(fmt::format("a result has the size {}", shape[dim]));
    }
  }
  Array values = Array::zeros(*dtype, std::move(shape));
  library_->call(&Api::copy_data, tensor, never_null(values.bytes.data()),
                 std::ssize(values.bytes));
  return values;
}

PlacedOperand::PlacedOperand(const Tensors& tensors, const Operand& operand,
                             std::span<const Operand* const> guests)
    : tensors_(&tensors),
      operand_(&operand),
      tensor_(tensors.own(nullptr)),
      clone_(tensors.own(nullptr)),
      storage_(tensors.own(nullptr)) {
  if (!operand.layout && guests.empty()) {
    tensor_ = tensors.upload(operand);
  } else if (tensors.library().api().as_strided != nullptr || !guests.empty()) {
    place_among_guards(guests);
  } else {
    place_by_permuting(*operand.layout);
  }
  if (operand.grad) {
    require_gradient(/*will_be_modified=*/false);
    grad_ = std::make_unique<Operand>(*operand.grad, operand.layout);
    placed_grad_ = std::make_unique<PlacedOperand>(tensors, *grad_);
    tensors.library().call(&Api::set_grad, get(), placed_grad_->get());
  }
}

PlacedOperand::PlacedOperand(const PlacedOperand& host, const Operand& guest)
    : tensors_(host.tensors_),
      operand_(&guest),
      tensor_(host.view_in_storage(guest)),
      clone_(tensors_->own(nullptr)),
      storage_(tensors_->own(nullptr)) {}

TensorHandle PlacedOperand::view_in_storage(const Operand& view) const {
  const Layout layout = behind_guards(view);
  return tensors_->make(&Api::as_strided, storage_.get(), never_null(view.shape.data()),
                        static_cast<int>(view.rank()), never_null(layout.strides.data()),
                        layout.offset);
}

void PlacedOperand::place_among_guards(std::span<const Operand* const> guests) {
  std::vector<const Operand*> views(guests.begin(), guests.end());
  views.push_back(operand_);
  std::int64_t extent = 0;
  for (const Operand* view : views) {
    extent = std::max(extent, storage_extent(view->shape, behind_guards(*view)));
  }
  storage_image_ = Array::of(operand_->dtype, {extent + kGuardElements}, kGuardValues);
  for (const Operand* view : views) {
    positions_ = storage_positions(view->shape, behind_guards(*view));
    for (std::int64_t index = 0; index < std::ssize(positions_); ++index) {
      storage_image_.copy_element(positions_[index], *view, index);
    }
  }
  storage_ = tensors_->upload(storage_image_);
  tensor_ = view_in_storage(*operand_);
}

void PlacedOperand::place_by_permuting(const Layout& layout) {
  // order[k] is the logical dim that is k-th in memory.
  Shape order(operand_->shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](auto dim) { return layout.strides[dim]; });
  Shape memory_shape;
  Layout memory_layout{{}, layout.offset};
  for (const std::int64_t dim : order) {
    memory_shape.push_back(operand_->shape[dim]);
    memory_layout.strides.push_back(layout.strides[dim]);
  }
  if (!is_row_major(memory_shape, memory_layout)) {
    throw Refusal("unsupported: a layout with gaps or overlaps needs as_strided");
  }

  Array memory = Array::zeros(operand_->dtype, memory_shape);
  const std::vector<std::int64_t> positions = storage_positions(operand_->shape, layout);
  for (std::int64_t index = 0; index < std::ssize(positions); ++index) {
    memory.copy_element(positions[index], *operand_, index);
  }
  tensor_ = tensors_->upload(memory);
  for (std::int64_t dim = 0; dim < std::ssize(order); ++dim) {
    const auto found = std::ranges::find(order, dim);
    if (const std::int64_t place = found - order.begin(); place != dim) {
      tensor_ = tensors_->make(&Api::movedim, tensor_.get(), place, dim);
      std::rotate(order.begin() + dim, found, found + 1);
    }
  }
}

void PlacedOperand::require_gradient(bool will_be_modified) {
  tensor_ = tensors_->make(&Api::set_requires_grad, tensor_.get(), 1);
  if (will_be_modified) {
    clone_ = tensors_->make(&Api::deep_clone, tensor_.get());
  }
}

void PlacedOperand::repeat(std::int64_t copies) {
  Shape repeats(operand_->rank(), 1);
  repeats.front() = copies;
  clone_ =
      tensors_->make(&Api::repeat, tensor_.get(), repeats.data(), static_cast<int>(repeats.size()));
}

TensorHandle PlacedOperand::gradient_handle() const {
  return tensors_->make(&Api::grad, tensor_.get());
}

std::optional<Array> PlacedOperand::gradient() const {
  const TensorHandle grad = gradient_handle();
  return grad ? std::optional(tensors_->download(grad.get())) : std::nullopt;
}

std::optional<std::string> PlacedOperand::damage(bool modified) const {
  // The host of a guest answers for its memory.
  if (!modified && operand_->within.empty() &&
      tensors_->download(tensor_.get()) != static_cast<const Array&>(*operand_)) {
    return "was changed";
  }
  if (storage_) {
    Array storage = tensors_->download(storage_.get());
    for (std::size_t index = 0; storage.shape == storage_image_.shape && index < positions_.size();
         ++index) {
      storage.copy_element(positions_[index], storage_image_, positions_[index]);
    }
    if (storage != storage_image_) {
      return "had memory outside its elements overwritten";
    }
  }
  return placed_grad_ ? placed_grad_->damage(/*modified=*/true) : std::nullopt;
}

}  // namespace assay::harness
