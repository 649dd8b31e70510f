#include "reports/formats/snippet.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "harness/tensor/device.hpp"
#include "reports/formats/python_text.hpp"

namespace assay::reports {
namespace {

using namespace harness;

/// The rows of cases/pytorch: a name, a tab and an expression.
constexpr std::string_view kExpressions =
#include "reports/pytorch_expressions.inc"
    ;

constexpr std::size_t kLongestProgram = 17'000;
constexpr std::size_t kLongestRemark = 1000;
constexpr std::int64_t kMostNumbersInTensor = 1024;
constexpr std::int64_t kFewestNumbersInTensor = 16;

/// Empty if the op has none.
std::string expression_of(const std::string& op) {
  const std::string row_start = fmt::format("\n{}\t", op);
  const std::size_t row = kExpressions.find(row_start);
  if (row == std::string_view::npos) {
    return "";
  }
  const std::string_view rest = kExpressions.substr(row + row_start.size());
  return std::string(rest.substr(0, rest.find_first_of("\r\n")));
}

std::string list_of(const std::vector<std::string>& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}

/// The statements that make a case's calls, as the subject's worker makes them.
class Program {
 public:
  Program(const Case& test, std::int64_t most_numbers)
      : test_(test), op_(test.signature()), most_numbers_(most_numbers), args_(test.args) {
    for (const Param& result : op_.results) {
      results_.push_back(&result);
    }
    for (const Param& param : op_.params) {
      if (param.out) {
        results_.push_back(&param);
      }
    }
    for (std::size_t index = 0; index <= test.then.size() && fits(); ++index) {
      text_ += '\n';
      assign(index == 0 ? test.args : test.then[index - 1]);
      call(index);
    }
    for (const Param* result : results_) {
      print(result->name, result->name);
    }
    if (!test.upstream.empty()) {
      backward();
    }
  }

  [[nodiscard]] bool fits() const { return text_.size() <= kLongestProgram; }
  [[nodiscard]] const std::string& text() const { return text_; }

  /// What a reader must know about the inputs.
  [[nodiscard]] std::string notes() const {
    std::string notes;
    if (has_gaps_) {
      notes += fmt::format("{} fills the gaps between a view's elements.\n", python::kGapValue);
    }
    if (is_cut_) {
      notes += fmt::format(
          "NOT THE EXACT INPUTS: large tensors repeat their first {} values here.\n"
          "The case file has them all.\n",
          most_numbers_);
    }
    return notes;
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += python::wrapped(indent_ + fmt::format(format, std::forward<Args>(args)...));
  }

  void print(std::string_view label, std::string_view value) {
    line(R"(print("{}:", {}))", label, value);
  }

  std::string tensor(const Operand& operand) {
    const python::TensorText text = python::tensor(operand, most_numbers_);
    is_cut_ = is_cut_ || text.is_cut;
    has_gaps_ = has_gaps_ || text.has_gaps;
    return text.expression;
  }

  [[nodiscard]] bool wants_gradient(const Param& param, const Operand& operand) const {
    return !test_.upstream.empty() && param.differentiable && is_float(operand.dtype);
  }

  std::string input(const Param& param, const Operand& operand) {
    if (!operand.same_as.empty()) {
      return operand.same_as;
    }
    const bool is_tracked = wants_gradient(param, operand) ||
                            (is_float(operand.dtype) && (param.grad_modified || operand.grad));
    return tensor(operand) + (is_tracked ? ".requires_grad_()" : "");
  }

  /// The variable that holds an argument's tensors as they were made.
  [[nodiscard]] std::string holder(const Param& param) const {
    const auto* operand = std::get_if<Operand>(&args_.find(param.name)->second);
    if (operand == nullptr) {
      return fmt::format("{}{}", test_.joins.empty() ? "" : "all_", param.name);
    }
    // Autograd does not let a leaf be changed in place.
    const bool is_cloned = param.modified && wants_gradient(param, *operand);
    return fmt::format("{}{}", param.name, is_cloned ? "_leaf" : "");
  }

  void assign_gradient(const std::string& name, const Operand& operand) {
    if (operand.grad) {
      line("{}.grad = {}", name, tensor({*operand.grad, operand.layout}));
    }
  }

  void assign_tensor(const Param& param, const Operand& operand) {
    line("{} = {}", holder(param), input(param, operand));
    assign_gradient(holder(param), operand);
    if (holder(param) != param.name) {
      line("{} = {}.clone()", param.name, holder(param));
    }
  }

  void assign_list(const Param& param, const Operands& list) {
    line("{} = [", holder(param));
    for (const Operand& operand : list) {
      line("    {},", operand.same_as.empty() ? input(param, operand) : "None");
    }
    line("]");
    for (std::size_t index = 0; index < list.size(); ++index) {
      if (!list[index].same_as.empty()) {
        line("{} = {}", entry_name(holder(param), index), list[index].same_as);
      }
      assign_gradient(entry_name(holder(param), index), list[index]);
    }
  }

  void assign(const Arguments& args) {
    for (const Param& param : op_.params) {
      const auto given = args.find(param.name);
      if (given == args.end()) {
        continue;
      }
      args_[given->first] = given->second;
      if (const auto* operand = std::get_if<Operand>(&given->second)) {
        assign_tensor(param, *operand);
      } else if (const auto* list = std::get_if<Operands>(&given->second)) {
        assign_list(param, *list);
      }
    }
  }

  /// The entries of a list argument that take part in a call.
  [[nodiscard]] std::string joined_list(const Param& param, const Value& value,
                                        std::size_t call_index) const {
    std::vector<std::string> entries;
    for (std::size_t index = 0; index < list_size(value).value(); ++index) {
      if (!test_.joins.empty() && std::cmp_greater(test_.joins[index], call_index)) {
        continue;
      }
      if (const auto* integers = std::get_if<Integers>(&value)) {
        entries.push_back(std::to_string((*integers)[index]));
      } else if (const auto* reals = std::get_if<Reals>(&value)) {
        entries.push_back(python::real((*reals)[index]));
      } else {
        entries.push_back(entry_name(holder(param), index));
      }
    }
    return list_of(entries);
  }

  [[nodiscard]] std::string literal(const Param& param, const Value& value,
                                    std::size_t call_index) const {
    if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      return param.type == Type::dtype
                 ? std::string(python::dtype(dtype_with_code(*integer).value()))
                 : std::to_string(*integer);
    }
    if (const auto* real = std::get_if<double>(&value)) {
      return python::real(*real);
    }
    return list_size(value) ? joined_list(param, value, call_index) : "None";
  }

  [[nodiscard]] bool changes_between_calls(const Param& param) const {
    const auto names_it = [&](const Arguments& later) { return later.contains(param.name); };
    return std::ranges::any_of(test_.then, names_it) || (param.is_list() && !test_.joins.empty());
  }

  void set_variable(const std::string& name, const std::string& value) {
    if (std::exchange(variables_[name], value) != value) {
      line("{} = {}", name, value);
    }
  }

  /// Sets the variables that the call needs besides its tensors, and gives its expression.
  std::string prepare_call(std::size_t call_index) {
    python::Literals literals;
    for (const auto& [name, value] : args_) {
      const Param& param = *op_.find_param(name);
      if (param.holds_tensors() && is_given(param)) {
        variables_.erase(name);
        if (list_size(value) && !test_.joins.empty()) {
          line("{} = {}", name, joined_list(param, value, call_index));
        }
      } else if (changes_between_calls(param)) {
        set_variable(name, literal(param, value, call_index));
      } else {
        literals[name] = literal(param, value, call_index);
      }
    }
    std::string expression = python::inline_literals(expression_of(test_.op), literals);
    for (const auto& [name, value] : literals) {
      set_variable(name, value);
    }
    return expression;
  }

  void evaluate(const std::string& expression) {
    line("{}{}{}", fmt::join(result_names(), ", "), results_.empty() ? "" : " = ", expression);
    for (const Param& param : op_.params) {
      if (param.modified && is_given(param)) {
        print(param.name, param.is_list() ? holder(param) : param.name);
      } else if (param.grad_modified) {
        print_gradient(param);
      }
    }
  }

  /// Several calls share one function.
  void call(std::size_t call_index) {
    const std::string expression = prepare_call(call_index);
    if (test_.then.empty()) {
      evaluate(expression);
      return;
    }
    if (call_index == 0) {
      text_ += "\ndef call():\n";
      indent_ = "    ";
      if (!results_.empty()) {
        line("global {}", fmt::join(result_names(), ", "));
      }
      evaluate(expression);
      indent_.clear();
      text_ += '\n';
    }
    line("call()");
  }

  [[nodiscard]] bool is_given(const Param& param) const {
    return !std::holds_alternative<Absent>(args_.find(param.name)->second);
  }

  [[nodiscard]] std::vector<std::string> result_names() const {
    std::vector<std::string> names;
    names.reserve(results_.size());
    for (const Param* result : results_) {
      names.emplace_back(result->name);
    }
    return names;
  }

  void print_gradient(const Param& param) {
    const bool is_list = list_size(args_.find(param.name)->second).has_value();
    print(fmt::format("grad.{}", param.name),
          is_list ? fmt::format("[entry.grad for entry in {}]", holder(param))
                  : holder(param) + ".grad");
  }

  /// The upstream gradients belong to the results, and then to the modified arguments.
  void backward() {
    std::vector<std::string> outputs = result_names();
    for (const Param& param : op_.params) {
      if (param.modified && is_given(param)) {
        outputs.emplace_back(param.name);
      }
    }
    const bool gives_list = !results_.empty() && results_.front()->is_list();
    text_ += '\n';
    if (test_.upstream.size() == 1) {
      line("upstream = {}", tensor(test_.upstream.front()));
      line("{}{}.backward(upstream)", outputs.front(), gives_list ? "[0]" : "");
    } else {
      line("upstream = [");
      for (const Operand& gradient : test_.upstream) {
        line("    {},", tensor(gradient));
      }
      line("]");
      line("sum((y * g).sum() for y, g in zip({}, upstream)).backward()",
           gives_list ? outputs.front() : list_of(outputs));
    }
    for (const Param& param : op_.params) {
      if (param.differentiable && is_given(param)) {
        print_gradient(param);
      }
    }
  }

  const Case& test_;
  const Signature& op_;
  std::int64_t most_numbers_;
  /// Those of the latest call.
  Arguments args_;
  std::vector<const Param*> results_;
  /// What the variables that are no tensors hold.
  python::Literals variables_;
  std::string text_;
  std::string indent_;
  bool is_cut_ = false;
  bool has_gaps_ = false;
};

std::string imports_for(const std::string& statements) {
  std::string text = python::uses_name(statements, "inf") || python::uses_name(statements, "nan")
                         ? "from math import inf, nan\n\nimport torch\n"
                         : "import torch\n";
  return python::uses_name(statements, "F") ? text + "import torch.nn.functional as F\n" : text;
}

/// Those that choose another kernel.
bool has_switches(const Run& run) {
  return std::ranges::any_of(
      std::array{"--tf32 ", "--deterministic ", "--attention "},
      [&](const char* flag) { return run.replay_flags.find(flag) != std::string::npos; });
}

std::string settings_for(const Case& test, Device device) {
  const int digits = test.dtype() == DType::f64 ? 16 : 8;
  std::string text = fmt::format("torch.set_printoptions(precision={})\n", digits);
  if (device.type == DeviceType::cuda) {
    text += fmt::format("torch.set_default_device(\"{}\")\n", name_of(device));
    text += "torch.backends.cudnn.allow_tf32 = False\n";
  } else {
    text += fmt::format("torch.set_num_threads({})\n", test.threads);
  }
  return test.seed ? fmt::format("{}torch.manual_seed({})\n", text, *test.seed) : text;
}

}  // namespace

std::string pytorch_snippet(const Case& test, const Run& run, const std::string& remark) {
  const Device where = parse_device(run.device);
  std::string said = python::comment(remark.substr(0, kLongestRemark));
  if (where.type == DeviceType::sim || where.type == DeviceType::other) {
    said += python::comment(
        fmt::format("That was on {}. This runs on the CPU.",
                    where.type == DeviceType::sim ? "a plug-in device" : run.device));
  }
  if (has_switches(run)) {
    said += python::comment("This does not set the switches of that run: " + run.replay_flags);
  }
  if (expression_of(test.op).empty()) {
    return said + python::comment(fmt::format("cases/pytorch has no expression for {}.", test.op));
  }
  for (std::int64_t most = kMostNumbersInTensor; most >= kFewestNumbersInTensor; most /= 2) {
    if (const Program program(test, most); program.fits()) {
      said += python::comment(program.notes());
      return fmt::format("{}\n{}{}{}", imports_for(program.text()), said, settings_for(test, where),
                         program.text());
    }
  }
  return said + python::comment("The call has too many inputs to list. The case file has them.");
}

}  // namespace assay::reports
