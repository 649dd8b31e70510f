#include "ops/host_backward.hpp"

#include <torch/csrc/autograd/engine.h>
#include <torch/csrc/autograd/input_buffer.h>

#include <optional>
#include <queue>
#include <string>
#include <unordered_map>
#include <utility>

#include "ops/workarounds/switch.hpp"

namespace assay::ops {
namespace {

using torch::autograd::Edge;
using torch::autograd::edge_list;
using torch::autograd::InputBuffer;
using torch::autograd::Node;
using torch::autograd::variable_list;

bool needs_engine(Node& node) {
  for (uint32_t input = 0; input < node.num_inputs(); ++input) {
    if (!node.input_metadata(input).device().is_cpu()) {
      return true;
    }
  }
  return !node.pre_hooks().empty() || !node.tensor_pre_hooks().empty() ||
         !node.retains_grad_hooks().empty() || !node.post_hooks().empty();
}

/// Frees the node's saved tensors and `inputs`, so that the outputs are their memory's only owners.
variable_list evaluate(Node& node, InputBuffer inputs) {
  node.will_release_variables();
  variable_list outputs = node(std::move(inputs.buffer));
  node.release_variables();
  return outputs;
}

/// One backward pass. Its roots keep every node alive.
class Pass {
 public:
  explicit Pass(const Tensor& t) : roots_{torch::autograd::impl::gradient_edge(t)} {}

  /// Counts the edges into each node. False if one of the nodes needs the engine.
  bool plan() {
    c10::SmallVector<const edge_list*, 16> unvisited{&roots_};
    while (!unvisited.empty()) {
      for (const Edge& edge : *unvisited.pop_back_val()) {
        Node* const node = edge.function.get();
        if (node == nullptr || tasks_[node].missing++ > 0) {
          continue;
        }
        if (needs_engine(*node)) {
          return false;
        }
        unvisited.push_back(&node->next_edges());
      }
    }
    return true;
  }

  void run(Tensor grad) {
    const at::NoGradGuard no_grad;
    variable_list seed;
    seed.push_back(std::move(grad));
    hand_on(roots_, std::move(seed));
    while (!ready_.empty()) {
      Node* const node = ready_.top();
      ready_.pop();
      variable_list outputs = evaluate(*node, std::move(*tasks_[node].inputs));
      hand_on(node->next_edges(), std::move(outputs));
    }
  }

 private:
  struct Task {
    /// How many edges have yet to bring their gradient.
    int missing = 0;
    std::optional<InputBuffer> inputs;
  };

  /// The newest node goes first, which fixes the order of sums.
  struct IsOlder {
    bool operator()(const Node* a, const Node* b) const {
      return a->sequence_nr() < b->sequence_nr();
    }
  };

  void hand_on(const edge_list& edges, variable_list grads) {
    // This also sums over broadcasts, and casts to each input's dtype.
    torch::autograd::validate_outputs(edges, grads,
                                      [](const std::string& message) { return message; });
    for (size_t i = 0; i < edges.size(); ++i) {
      Node* const node = edges[i].function.get();
      if (node == nullptr) {
        continue;
      }
      Task& task = tasks_[node];
      if (!task.inputs) {
        task.inputs.emplace(node->num_inputs());
      }
      task.inputs->add(edges[i].input_nr, std::move(grads[i]), /*opt_producer_stream=*/std::nullopt,
                       /*opt_consumer_stream=*/std::nullopt, node);
      if (--task.missing == 0) {
        ready_.push(node);
      }
    }
  }

  edge_list roots_;
  std::unordered_map<Node*, Task> tasks_;
  std::priority_queue<Node*, std::vector<Node*>, IsOlder> ready_;
};

}  // namespace

void run_backward(const Tensor& t, Tensor grad) {
  if (workarounds::workarounds_enabled() && t.is_cpu()) {
    if (Pass pass(t); pass.plan()) {
      pass.run(std::move(grad));
      return;
    }
  }
  t.backward(grad);
}

}  // namespace assay::ops
