#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "harness/c_worker/library.hpp"
#include "harness/case/case.hpp"
#include "harness/tensor/device.hpp"

namespace assay::harness {

using TensorHandle = Owned<AssayTensor>;

/// Moves tensors between the host and one device of a library.
class Tensors {
 public:
  Tensors(const Library& library, Device device) : library_(&library), device_(device) {}

  [[nodiscard]] const Library& library() const { return *library_; }
  [[nodiscard]] Device device() const { return device_; }

  [[nodiscard]] TensorHandle own(AssayTensor tensor) const;

  /// Calls a function whose one result is a tensor.
  template <class Function, class... Args>
  [[nodiscard]] TensorHandle make(Function Api::* function, Args... args) const {
    AssayTensor result = nullptr;
    library_->call(function, args..., &result);
    return own(result);
  }

  [[nodiscard]] TensorHandle upload(const Array& values) const;
  [[nodiscard]] Array download(AssayTensor tensor) const;

 private:
  const Library* library_;
  Device device_;
};

/// An operand inside the subject, in its layout, that knows what its memory should hold.
class PlacedOperand {
 public:
  /// The operand must outlive this. Its storage also holds the `guests`, which lie within it.
  PlacedOperand(const Tensors& tensors, const Operand& operand,
                std::span<const Operand* const> guests = {});
  /// One of the guests of `host`.
  PlacedOperand(const PlacedOperand& host, const Operand& guest);

  [[nodiscard]] const Operand& operand() const { return *operand_; }
  /// What to pass to the op.
  [[nodiscard]] AssayTensor get() const { return clone_ ? clone_.get() : tensor_.get(); }

  /// An op cannot modify a leaf that requires a gradient, so it gets a clone of one.
  void require_gradient(bool will_be_modified);
  /// The op then gets this many copies along the first dim.
  void repeat(std::int64_t copies);
  /// The tensor that gradients are taken for.
  [[nodiscard]] AssayTensor leaf() const { return tensor_.get(); }
  /// Null if there is none.
  [[nodiscard]] TensorHandle gradient_handle() const;
  [[nodiscard]] std::optional<Array> gradient() const;

  /// What has changed that should not have: guard values, and the elements unless `modified`.
  [[nodiscard]] std::optional<std::string> damage(bool modified) const;

 private:
  [[nodiscard]] TensorHandle view_in_storage(const Operand& view) const;
  void place_among_guards(std::span<const Operand* const> guests);
  void place_by_permuting(const Layout& layout);

  const Tensors* tensors_;
  const Operand* operand_;
  TensorHandle tensor_;
  TensorHandle clone_;
  /// For a view among guards: the whole storage, its first contents and the view's place in it.
  TensorHandle storage_;
  Array storage_image_;
  std::vector<std::int64_t> positions_;
  std::unique_ptr<Operand> grad_;
  std::unique_ptr<PlacedOperand> placed_grad_;
};

}  // namespace assay::harness
