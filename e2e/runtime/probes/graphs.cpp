#include "e2e/runtime/probes/probes.hpp"

// Each probe runs its work once before it captures: cuBLAS cannot start during a capture.

namespace assay::property::runtime {
namespace {

constexpr std::int64_t kWidth = 32;
constexpr unsigned kReplays = 3;

Tensor matrix(unsigned seed, Device gpu) { return small_integers({kWidth, kWidth}, seed, gpu); }

Tensor layer(const Tensor& input, const Tensor& weight) { return input.matmul(weight).relu(); }

/// One layer and AdamW. Its gradients are integers, whatever the order of their sums.
struct Trainer {
  explicit Trainer(Device gpu)
      : weight(matrix(1, gpu).set_requires_grad(true)),
        upstream(matrix(2, gpu)),
        mean(full({kWidth, kWidth}, 0, DType::f32, gpu)),
        square(full({kWidth, kWidth}, 0, DType::f32, gpu)),
        count(full({}, 0, DType::f32, gpu)) {}

  void step(const Tensor& input, const Tensor& rate) const {
    layer(input, weight).mul(upstream).sum().backward();
    const Tensor gradient = weight.grad();
    capturable_adamw_({weight}, {gradient}, {mean}, {square}, {count}, rate, 0.9, 0.999, 1e-8, 0.1);
    gradient.zero_();
  }

  Tensor weight;
  Tensor upstream;
  Tensor mean;
  Tensor square;
  Tensor count;
};

/// Whether `stream` is current: after a wait for it, the current stream has nothing left to do.
bool is_current(const Stream& stream, const Delay& delay, Device gpu) {
  delay.queue();
  stream.synchronize();
  return Stream::current(gpu.index).is_idle();
}

void expect_usable(const Stream& stream, const Delay& delay, Device gpu, const std::string& when) {
  expect(get_current_device() == gpu.index, "another device is current " + when);
  expect(is_current(stream, delay, gpu), "the previous stream is not current " + when);
  const Tensor counter = full({kWidth}, 0, DType::f32, gpu).add_scalar_(1);
  expect(holds_only(counter, 1), "an op does not run " + when);
  if (const auto error = error_of([&] { rand({kWidth}, DType::f32, gpu); })) {
    throw Violation("a random op fails " + when + ": " + error->what());
  }
  if (const auto error = error_of([] { cuda_empty_cache(); })) {
    throw Violation("emptying the cache fails " + when + ": " + error->what());
  }
  const Graph graph = Graph::capture([&] { counter.add_scalar_(1); });
  graph.replay();
  expect(holds_only(counter, 2), "a new graph does not run " + when);
}

}  // namespace

void probe_replay(Device gpu) {
  const Tensor weight = matrix(1, gpu);
  const Tensor input = matrix(2, gpu);
  const Tensor runs = full({1}, -1, DType::f32, gpu);
  Tensor output;
  const auto work = [&] {
    output = layer(input, weight);
    runs.add_scalar_(1);
  };
  work();
  const Graph graph = Graph::capture(work);
  expect(holds_only(runs, 0), "capturing ran the work");
  for (unsigned replay = 1; replay <= kReplays; ++replay) {
    const Tensor fresh = matrix(10 + replay, gpu);
    input.copy_(fresh);
    graph.replay();
    expect_equal(output, layer(fresh, weight), "the replay's result on a fresh input");
    expect(holds_only(runs, static_cast<float>(replay)), "a replay did not run the work once");
  }
  graph.reset();
  expect(error_of([&] { graph.replay(); }).has_value(), "a graph was replayed after its reset");
}

void probe_training_step(Device gpu) {
  const Trainer eager(gpu);
  const Trainer replayed(gpu);
  const Tensor input = matrix(3, gpu);
  const Tensor rate = full({}, 0.01, DType::f32, gpu);
  eager.step(input, rate);
  replayed.step(input, rate);
  const Graph graph = Graph::capture([&] { replayed.step(input, rate); });
  for (unsigned replay = 1; replay <= kReplays; ++replay) {
    input.copy_(matrix(10 + replay, gpu));
    rate.fill_(0.01 * (1 + replay));
    eager.step(input, rate);
    graph.replay();
    expect_equal(replayed.count, eager.count, "the step count after a replayed step");
    expect_equal(replayed.weight, eager.weight, "the weight after a replayed step");
  }
  expect(holds_only(eager.count, 1 + kReplays), "the optimizer did not count its steps");
}

void probe_random_replay(Device gpu) {
  Tensor drawn;
  const auto draw = [&] { drawn = rand({kWidth}, DType::f32, gpu); };
  draw();
  const Graph graph = Graph::capture(draw);
  const auto replay = [&] {
    graph.replay();
    return drawn.to_vector<float>();
  };
  cuda_manual_seed_all(1);
  const std::vector<float> first = replay();
  expect(replay() != first, "two replays drew the same random numbers");
  cuda_manual_seed_all(1);
  expect(replay() == first, "a replay drew other random numbers from the same seed");
}

void probe_shared_pool(Device gpu) {
  const Tensor weight = matrix(1, gpu);
  const Tensor input = matrix(2, gpu);
  Tensor hidden = layer(input, weight);
  Tensor output;
  const GraphPool pool = GraphPool::create();
  const Graph first = Graph::capture([&] { hidden = layer(input, weight); }, pool);
  const Graph second = Graph::capture([&] { output = layer(hidden, weight); }, first.pool());
  const Graph apart = Graph::capture([&] { layer(input, weight); });
  expect(first.pool() == pool && second.pool() == pool, "a graph is not in the pool it was given");
  expect(apart.pool() != pool && GraphPool::create() != pool, "a new pool has an old pool's id");
  for (unsigned replay = 1; replay <= kReplays; ++replay) {
    input.copy_(matrix(10 + replay, gpu));
    first.replay();
    second.replay();
    const Tensor want = layer(input, weight);
    expect_equal(hidden, want, "the first graph's result, after the second has run");
    expect_equal(output, layer(want, weight), "the second graph's result");
  }
}

void probe_failed_capture(Device gpu) {
  const Delay delay(gpu);
  // Not the default stream, to which a careless library would return.
  const Stream stream = Stream::create(gpu.index);
  const StreamGuard guard(stream, gpu.index);
  expect_usable(stream, delay, gpu, "before any capture has failed");

  const Graph graph = Graph::create();
  const auto refusal = error_of([&] {
    Capture capture(graph);
    const Tensor in_pool = rand({kWidth}, DType::f32, gpu);
    // Waiting for a stream that is being captured invalidates the capture.
    error_of([&] { Stream::current(gpu.index).synchronize(); });
    capture.finish();
  });
  expect(refusal.has_value(), "a capture in which the host waited was accepted");
  expect(error_of([&] { graph.replay(); }).has_value(), "a failed capture was replayed");
  expect_usable(stream, delay, gpu, "after a failed capture");

  {
    const Graph abandoned = Graph::create();
    gpu_graph_capture_begin(abandoned, 0, 0, 0);
    rand({kWidth}, DType::f32, gpu);
  }
  expect_usable(stream, delay, gpu, "after a graph was deleted during its capture");
}

}  // namespace assay::property::runtime
