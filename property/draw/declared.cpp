#include "property/draw/declared.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "harness/support/append.hpp"

namespace assay::property {
namespace {

/// A word of a shape string.
struct Word {
  std::string name;
  /// It stands for any number of dims.
  bool many;
  bool broadcast;
  std::optional<std::int64_t> size;
};

struct DeclaredTensor {
  const Param* param;
  std::vector<Word> words;

  [[nodiscard]] const Word* find(const std::string& name) const {
    const auto found = std::ranges::find(words, name, &Word::name);
    return found == words.end() ? nullptr : &*found;
  }
};

Reals reals_from(const Field& list) {
  const std::vector<Field> items = list.items();
  const auto values = std::views::transform(items, &Field::real);
  return {values.begin(), values.end()};
}

Domain domain_from(const Field& values) {
  Domain domain{.low = values["low"].real(),
                .high = values["high"].real(),
                .excludes_zero = values["excludes_zero"].json().get<bool>(),
                .kink_values = reals_from(values["kink_values"]),
                .usual_values = reals_from(values["usual_values"])};
  if (values["is_calm"].json().get<bool>()) {
    return domain.calm();
  }
  return values["is_strict"].json().get<bool>() ? domain.strict() : domain;
}

std::vector<DeclaredTensor> declared_tensors(const Signature& op) {
  std::vector<DeclaredTensor> tensors;
  for (const Param& param : op.params) {
    if (const std::optional<Field> shape = op.declaration["shapes"].find(param.name)) {
      DeclaredTensor& tensor = tensors.emplace_back(&param);
      for (const Field& word : shape->items()) {
        const std::optional<Field> size = word.find("size");
        tensor.words.push_back({word["name"].text(), word["many"].json().get<bool>(),
                                word["broadcast"].json().get<bool>(),
                                size ? std::optional(size->integer()) : std::nullopt});
      }
    }
  }
  return tensors;
}

/// Draws the sizes for all the names of an op's shapes together, and then each tensor's shape.
class ShapeDraw {
 public:
  ShapeDraw(Draw& draw, bool nonempty)
      : draw_(&draw),
        tensors_(declared_tensors(draw.op())),
        shapes_(tensors_.size()),
        along_(draw.op().declaration["along"].text()),
        summed_{.min = nonempty ? 1 : 0, .reduced = Reduced::always} {
    for (const DeclaredTensor& tensor : tensors_) {
      for (const Word& word : tensor.words) {
        if (!word.size && std::ranges::count(names_, word.name, &Word::name) == 0) {
          names_.push_back(word);
        }
      }
    }
    draw_sizes();
    std::ranges::for_each(names_, [this](const Word& word) { hand_out(word.name); });
  }

  [[nodiscard]] const std::vector<DeclaredTensor>& tensors() const { return tensors_; }
  /// The integer arguments that the shapes settle.
  [[nodiscard]] const Arguments& integers() const { return integers_; }

  [[nodiscard]] Shape shape_of(std::size_t tensor) const {
    Shape shape;
    for (const Word& word : tensors_[tensor].words) {
      append(shape, word.size ? Shape{*word.size} : shapes_[tensor].at(word.name));
    }
    return shape;
  }

 private:
  [[nodiscard]] Axis axis_for(const Word& word) const {
    if (word.name == along_) {
      return summed_;
    }
    // The gradient of a tensor that lacks a dim is a sum over it.
    const bool is_lacked = std::ranges::any_of(tensors_, [&](const DeclaredTensor& tensor) {
      const Word* own = tensor.find(word.name);
      return own == nullptr || own->broadcast;
    });
    return {.reduced = is_lacked ? Reduced::in_backward : Reduced::never};
  }

  void draw_sizes() {
    const auto single = static_cast<int>(std::ranges::count(names_, false, &Word::many));
    const bool has_many = single < std::ssize(names_);
    const std::size_t rank = has_many ? draw_->rank(single, Ranks().max) : single;
    const auto dims_of = [&](const Word& word) { return word.many ? rank - single : 1; };
    std::vector<Axis> axes;
    for (const Word& word : names_) {
      axes.insert(axes.end(), dims_of(word), axis_for(word));
    }
    const std::int64_t choices = std::max<std::int64_t>(std::ssize(axes), 1);
    const bool picks_dim = std::ranges::count(names_, along_, &Word::name) == 0 && !along_.empty();
    const std::int64_t picked = picks_dim ? draw_->axis(choices) : 0;
    if (picks_dim && !axes.empty()) {
      axes[picked] = summed_;
    }
    const Shape all = draw_->shape_of(axes);
    draw_->skip_choices(Ranks().max - std::ssize(all));
    if (picks_dim) {
      integers_.emplace(along_, draw_->either_end(picked, choices));
    }
    auto next = all.begin();
    for (const Word& word : names_) {
      const auto end = next + static_cast<std::ptrdiff_t>(dims_of(word));
      sizes_[word.name] = Shape(next, end);
      const Param* param = draw_->op().find_param(word.name);
      if (param != nullptr && !word.many && !param->holds_tensors()) {
        integers_.emplace(word.name, *next);
      }
      next = end;
    }
  }

  /// Gives each tensor the sizes of that name, or sizes that broadcast to them.
  void hand_out(const std::string& name) {
    const Shape& full = sizes_.at(name);
    std::vector<std::size_t> broadcast;
    for (std::size_t tensor = 0; tensor < tensors_.size(); ++tensor) {
      shapes_[tensor][name] = full;
      if (const Word* word = tensors_[tensor].find(name); word != nullptr && word->broadcast) {
        broadcast.push_back(tensor);
      }
    }
    if (broadcast.empty()) {
      return;
    }
    const std::vector<Shape> parts = parts_of(full, broadcast);
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const std::vector<Word>& words = tensors_[broadcast[index]].words;
      // Only leading dims can be left out.
      const bool may_lack = words.front().name == name && words.front().many;
      const std::size_t lacked = may_lack ? 0 : full.size() - parts[index].size();
      shapes_[broadcast[index]][name] = joined(Shape(lacked, 1), parts[index]);
    }
  }

  std::vector<Shape> parts_of(const Shape& full, const std::vector<std::size_t>& among) {
    std::vector<Shape> parts = broadcast_shapes(*draw_, full, among.size());
    const auto whole_one = std::ranges::find(parts, full);
    if (tensors_[among.front()].param->modified) {
      if (whole_one != parts.end()) {
        std::iter_swap(parts.begin(), whole_one);
      }
      parts.front() = full;
    } else if (whole_one != parts.end() && parts.size() > 1 && !full.empty() && !draw_->aimed() &&
               draw_->percent(15)) {
      // No argument has the result's shape, as in an outer product.
      whole_one->back() = 1;
    }
    return parts;
  }

  Draw* draw_;
  std::vector<DeclaredTensor> tensors_;
  /// For each tensor, the sizes that each name has in it.
  std::vector<std::map<std::string, Shape>> shapes_;
  std::string along_;
  Axis summed_;
  /// The first word of each name.
  std::vector<Word> names_;
  std::map<std::string, Shape> sizes_;
  Arguments integers_;
};

}  // namespace

Arguments declared(Draw& draw, Overrides overrides) {
  const Signature& op = draw.op();
  Domains& domains = overrides.values;
  for (const std::string& name : op.declaration["values"].keys()) {
    domains.try_emplace(name, domain_from(op.declaration["values"][name]));
  }
  const ShapeDraw shapes(
      draw, overrides.nonempty.value_or(op.declaration["nonempty"].json().get<bool>()));
  Arguments args = shapes.integers();
  for (std::size_t index = 0; index < shapes.tensors().size(); ++index) {
    const Param& param = *shapes.tensors()[index].param;
    const std::string name(param.name);
    const bool mixes = op.has(Trait::promotes) && name != op.dtype_param;
    const DType dtype = mixes ? draw.mixed_dtype() : draw.dtype();
    Value tensor = draw.tensor(shapes.shape_of(index), domains[name], dtype);
    args.emplace(name, param.optional ? draw.maybe(std::move(tensor)) : std::move(tensor));
  }
  return with_scalars(draw, std::move(args), std::move(domains));
}

}  // namespace assay::property
