#include "mock_gpu.hpp"

#include <algorithm>
#include <assay/assay.hpp>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <set>

using Work = std::function<void()>;

struct AssayStreamOpaque {
  std::vector<Work> queue;
  std::size_t done = 0;

  void run_until(std::size_t position) {
    while (done < position) {
      std::exchange(queue[done++], {})();
    }
  }
  void drain() { run_until(queue.size()); }
};

struct AssayEventOpaque {
  bool timed;
  AssayStream stream = nullptr;
  std::size_t position = 0;
};

struct AssayGraphOpaque {
  std::vector<Work> work;
  std::uint64_t pool = 0;
  bool captured = false;
  bool invalid = false;
  AssayStream previous = nullptr;
};

namespace assay::property::runtime {
namespace {

constexpr std::uint64_t kCapacity = std::uint64_t{1} << 30;
constexpr char* kSuccess = nullptr;

struct State {
  Fault fault = Fault::none;
  int device = 0;
  /// The first is the default stream.
  std::deque<AssayStreamOpaque> streams = std::deque<AssayStreamOpaque>(1);
  AssayStream current = &streams.front();
  AssayGraph capturing = nullptr;
  std::uint64_t pools = 0;
  bool capture_failed = false;
  /// In a replay: the fresh result, with its own autograd graph, for each captured result.
  std::map<AssayTensor, Tensor> replayed;
  std::map<AssayTensor, std::uint64_t> counted;
  std::uint64_t active = 0;
  std::uint64_t peak = 0;
  /// Tensors whose memory the next allocation of their kind may take once they are freed.
  std::set<AssayTensor> reusable;
  Tensor free_block;
  std::map<AssayTensor, Tensor> pinned;
  std::set<AssayTensor> flattened;
};

std::unique_ptr<State> state;

bool has(Fault fault) { return state->fault == fault; }

Tensor keep(AssayTensor handle) {
  AssayTensor kept = nullptr;
  detail::throw_if_message(assay_shallow_clone(handle, &kept));
  return Tensor(kept);
}

char* give(const Tensor& tensor, AssayTensor* result) {
  return assay_shallow_clone(tensor.handle(), result);
}

Tensor latest(const Tensor& t) {
  const auto found = state->replayed.find(t.handle());
  return found == state->replayed.end() ? t : found->second;
}

char* queue(const Work& work) {
  if (state->capturing != nullptr) {
    state->capturing->work.push_back(work);
    if (!has(Fault::capture_runs_work)) {
      return kSuccess;
    }
  }
  state->current->queue.push_back(work);
  if (has(Fault::synchronous)) {
    state->current->drain();
  }
  return kSuccess;
}

/// An op with a result runs at once. A replay writes to the result that the capture gave.
char* compute(const std::function<Tensor()>& op, AssayTensor* result) {
  state->current->drain();
  const Tensor first = op();
  if (state->capturing != nullptr) {
    state->capturing->work.emplace_back([=] {
      const Tensor fresh = state->replayed[first.handle()] = op();
      first.detach().copy_(fresh.detach());
    });
  }
  return give(first, result);
}

template <Tensor (*Op)(const Tensor&)>
char* unary(AssayTensor t, AssayTensor* result) {
  return compute([t = keep(t)] { return Op(latest(t)); }, result);
}

template <Tensor (*Op)(const Tensor&, const Tensor&)>
char* binary(AssayTensor a, AssayTensor b, AssayTensor* result) {
  return compute([a = keep(a), b = keep(b)] { return Op(latest(a), latest(b)); }, result);
}

void count(AssayTensor tensor, std::uint64_t bytes) {
  state->counted[tensor] = bytes;
  state->active += bytes;
  state->peak = std::max(state->peak, state->active);
}

void mock_memory(Api& api) {
  api.empty = [](const std::int64_t* shape, int rank, int dtype, int, int, AssayTensor* result) {
    const std::uint64_t bytes = shape[0] * sizeof(float);
    if (bytes > kCapacity) {
      return strdup(has(Fault::out_of_memory_unnamed) ? "failed" : "out of memory");
    }
    char* error = assay_empty(shape, rank, dtype, ASSAY_CPU, 0, result);
    count(*result, bytes);
    return error;
  };
  api.full = [](const std::int64_t* shape, int rank, double value, int, int type, int,
                AssayTensor* result) {
    Tensor tensor = full({shape, shape + rank}, value);
    const Tensor& block = state->free_block;
    if (type == ASSAY_CUDA && block.defined() && block.shape() == tensor.shape()) {
      tensor = std::exchange(state->free_block, {});
      queue([=] { tensor.fill_(value); });
    }
    if (type == ASSAY_CUDA) {
      state->reusable.insert(tensor.handle());
    }
    return give(tensor, result);
  };
  api.free_tensor = [](AssayTensor t) {
    state->flattened.erase(t);
    if (const auto entry = state->counted.extract(t); entry && !has(Fault::memory_leaks)) {
      state->active -= entry.mapped();
    }
    if (state->reusable.erase(t) > 0) {
      state->free_block = keep(t);
    }
    if (const auto entry = state->pinned.extract(t); entry && has(Fault::pinned_source_reused)) {
      entry.mapped().fill_(2);
    }
    assay_free_tensor(t);
  };
  api.tensor_record_stream = [](AssayTensor t, AssayStream) {
    if (!has(Fault::record_stream_ignored)) {
      state->reusable.erase(t);
    }
    return kSuccess;
  };
  api.pin_memory = [](AssayTensor t, AssayTensor* result) {
    const Tensor copy = keep(t).copy();
    return give(state->pinned[copy.handle()] = copy, result);
  };
  api.is_pinned = [](AssayTensor t) { return static_cast<int>(state->pinned.count(t)); };
  api.cuda_empty_cache = [] { state->free_block = {}; };
  api.cuda_reset_peak_stats = [](int) { state->peak = state->active; };
  api.cuda_active_bytes = api.cuda_alloc_bytes = [](int, std::uint64_t* bytes) {
    *bytes = state->active;
    return kSuccess;
  };
  api.cuda_peak_active_bytes = api.cuda_peak_reserved_bytes = [](int, std::uint64_t* bytes) {
    *bytes = state->peak;
    return kSuccess;
  };
}

void mock_ops(Api& api) {
  api.from_blob = [](const void* data, const std::int64_t* shape, int rank, int dtype, int, int,
                     AssayTensor* result) {
    return assay_from_blob(data, shape, rank, dtype, ASSAY_CPU, 0, result);
  };
  api.copy_data = [](AssayTensor t, void* buffer, std::int64_t bytes) {
    if (!state->pinned.contains(t)) {
      state->current->drain();
    }
    return assay_copy_data(t, buffer, bytes);
  };
  api.to_device_async = [](AssayTensor t, int, int, AssayTensor* result) {
    return assay_deep_clone(t, result);
  };
  api.rand = [](const std::int64_t* shape, int, int, int, int, AssayTensor* result) {
    if (state->capture_failed && has(Fault::failure_breaks_random)) {
      return strdup("the generator is still capturing");
    }
    const std::int64_t size = shape[0];
    return compute([=] { return has(Fault::replay_repeats_random) ? ones({size}) : rand({size}); },
                   result);
  };
  api.cuda_manual_seed_all = assay_manual_seed;
  api.scaled_dot_product_attention = [](AssayTensor q, AssayTensor k, AssayTensor v,
                                        AssayTensor mask, double dropout_p, int is_causal,
                                        double scale, AssayTensor* result) {
    const bool ignores = has(Fault::mask_ignored);
    return assay_scaled_dot_product_attention(q, k, v, ignores ? nullptr : mask, dropout_p,
                                              is_causal, scale, result);
  };
  api.matmul = binary<matmul>;
  api.mul = binary<mul>;
  api.relu = unary<relu>;
  api.sum = unary<sum>;
  api.backward = [](AssayTensor t) {
    queue([t = keep(t)] { latest(t).backward(); });
    state->current->drain();
    return kSuccess;
  };
  api.zero_ = [](AssayTensor t) { return queue([t = keep(t)] { t.zero_(); }); };
  api.fill_ = [](AssayTensor t, double x) { return queue([t = keep(t), x] { t.fill_(x); }); };
  api.add_scalar_ = [](AssayTensor t, double x) {
    return queue([t = keep(t), x] { t.add_scalar_(x); });
  };
  api.mul_scalar_ = [](AssayTensor t, double x) {
    return x == 1 ? queue([] {}) : assay_mul_scalar_(t, x);
  };
  api.copy_ = [](AssayTensor to, AssayTensor from, int) {
    return queue([to = keep(to), from = keep(from)] { to.copy_(from); });
  };
  api.capturable_adamw_ = [](const AssayTensor* params, const AssayTensor* grads,
                             const AssayTensor* means, const AssayTensor* squares,
                             const AssayTensor* steps, int, AssayTensor rate, double beta1,
                             double beta2, double eps, double decay, AssayTensor) {
    const std::array t = {keep(*params),  keep(*grads), keep(*means),
                          keep(*squares), keep(*steps), keep(rate)};
    return queue([=] {
      capturable_adamw_({t[0]}, {t[1]}, {t[2]}, {t[3]}, {t[4]}, t[5], beta1, beta2, eps, decay);
    });
  };
}

void flatten_if(bool wanted, const AssayTensor* weights, std::int64_t count) {
  state->current->drain();
  if (wanted && !has(Fault::flatten_ignored)) {
    state->flattened.insert(weights, weights + count);
  }
}

void mock_rnns(Api& api) {
  using T = AssayTensor;
  using std::int64_t;
  api.lstm = [](T x, T h, T c, const T* weights, int64_t count, int64_t layers, bool batch_first,
                bool flatten, T* output, T* h_n, T* c_n) {
    flatten_if(flatten, weights, count);
    return assay_lstm(x, h, c, weights, count, layers, batch_first, false, output, h_n, c_n);
  };
  api.gru = [](T x, T h, const T* weights, int64_t count, int64_t layers, bool batch_first,
               bool flatten, T* output, T* h_n) {
    flatten_if(flatten, weights, count);
    return assay_gru(x, h, weights, count, layers, batch_first, false, output, h_n);
  };
  api.rnn_params_create = [](const T* weights, int64_t count, int64_t mode, int64_t layers,
                             bool batch_first, bool flatten, AssayRnnParams* result) {
    flatten_if(flatten, weights, count);
    return assay_rnn_params_create(weights, count, mode, layers, batch_first, false, result);
  };
  api.lstm_cached = [](auto... args) -> char* {
    state->current->drain();
    return assay_lstm_cached(args...);
  };
  api.gru_cached = [](auto... args) -> char* {
    state->current->drain();
    return assay_gru_cached(args...);
  };
  api.storage_nbytes = [](T t) {
    return assay_storage_nbytes(t) * (1 + state->flattened.contains(t));
  };
}

void mock_devices(Api& api) {
  api.cuda_is_available = [] { return 1; };
  api.cuda_device_count = [] { return 2; };
  api.get_current_device = [] { return state->device; };
  api.set_current_device = [](int index) { state->device = index; };
  api.cuda_synchronize = [](int index) {
    std::ranges::for_each(state->streams, &AssayStreamOpaque::drain);
    state->device = has(Fault::synchronize_changes_device) ? index : state->device;
  };
  api.cuda_utilization = [](int) { return -1; };
  api.cuda_device_name = [](int index, char* name, int) {
    name[0] = 'M';
    return index < 2 ? kSuccess : strdup("no such device");
  };
  api.cuda_compute_capability = [](int, int* major, int* minor) {
    *major = *minor = 1;
    return kSuccess;
  };
  api.cuda_mem_info = [](int, std::uint64_t* used, std::uint64_t* total) {
    *used = 1 + state->active;
    *total = kCapacity;
    return kSuccess;
  };
  api.last_error = []() -> const char* { return nullptr; };
}

char* record(AssayEvent event, AssayStream stream) {
  *event = {event->timed, stream, stream->queue.size()};
  return kSuccess;
}

void mock_streams(Api& api) {
  api.gpu_stream_new = [](int, int, AssayStream* result) {
    *result = &state->streams.emplace_back();
    return kSuccess;
  };
  api.gpu_stream_delete = [](AssayStream) {};
  api.gpu_stream_device_index = [](AssayStream) { return 1; };
  api.gpu_stream_get_current = [](int) { return state->current; };
  api.gpu_stream_set_current = [](AssayStream stream) { state->current = stream; };
  api.gpu_stream_query = [](AssayStream s) -> int { return s->done == s->queue.size(); };
  api.gpu_stream_synchronize = [](AssayStream stream) {
    if (state->capturing != nullptr) {
      state->capturing->invalid = true;
      return strdup("not during a capture");
    }
    stream->drain();
    return kSuccess;
  };
  api.gpu_stream_wait_event = [](AssayStream stream, AssayEvent event) {
    if (!has(Fault::wait_ignored)) {
      stream->queue.emplace_back([event = *event] { event.stream->run_until(event.position); });
    }
    return kSuccess;
  };
  api.gpu_event_new = [](int flags, AssayEvent* result) {
    *result = new AssayEventOpaque{flags == 0 || has(Fault::untimed_event_measures)};
    return kSuccess;
  };
  api.gpu_event_delete = [](AssayEvent event) { delete event; };
  api.gpu_event_record_on_stream = record;
  api.gpu_event_record = [](AssayEvent event) { return record(event, state->current); };
  api.gpu_event_synchronize = [](AssayEvent event) {
    event->stream->run_until(event->position);
    return kSuccess;
  };
  api.gpu_event_query = [](AssayEvent e) -> int {
    return e->stream == nullptr || e->stream->done >= e->position;
  };
  api.gpu_event_elapsed_time = [](AssayEvent start, AssayEvent end, float* milliseconds) {
    *milliseconds = static_cast<float>(end->position - start->position);
    return end->timed && end->stream != nullptr ? kSuccess : strdup("cannot be measured");
  };
}

char* end_capture(AssayGraph graph) {
  state->capturing = nullptr;
  state->current = graph->previous;
  graph->captured = !graph->invalid;
  if (graph->captured) {
    return kSuccess;
  }
  state->capture_failed = true;
  state->active += has(Fault::failure_leaks_pool) ? 1 : 0;
  if (has(Fault::failure_restores_default_stream)) {
    state->current = &state->streams.front();
  }
  return strdup("the capture was invalidated");
}

void mock_graphs(Api& api) {
  api.gpu_graph_new = [](AssayGraph* result) {
    *result = new AssayGraphOpaque;
    return kSuccess;
  };
  api.gpu_graph_capture_begin = [](AssayGraph graph, std::uint64_t, std::uint64_t pool, int) {
    state->current->drain();
    graph->pool = pool == 0 || has(Fault::pool_ignored) ? ++state->pools : pool;
    graph->previous = std::exchange(state->current, &state->streams.emplace_back());
    state->capturing = graph;
    return kSuccess;
  };
  api.gpu_graph_capture_end = [](AssayGraph graph) {
    state->current->drain();
    return end_capture(graph);
  };
  api.gpu_graph_replay = [](AssayGraph graph) {
    if (!has(Fault::replay_runs_nothing)) {
      std::ranges::for_each(graph->work, queue);
    }
    return graph->captured ? kSuccess : strdup("nothing was captured");
  };
  api.gpu_graph_reset = [](AssayGraph graph) {
    *graph = {};
    return kSuccess;
  };
  api.gpu_graph_delete = [](AssayGraph graph) {
    if (graph == state->capturing) {
      assay_free_string(end_capture(graph));
    }
    delete graph;
  };
  api.gpu_graph_pool = [](AssayGraph graph, std::uint64_t*, std::uint64_t* id) {
    *id = graph->pool;
  };
  api.gpu_graph_pool_handle = [](std::uint64_t*, std::uint64_t* id) { *id = ++state->pools; };
}

}  // namespace

Api mock_gpu(Fault fault) {
  state = std::make_unique<State>(fault);
  Api api = linked_api();
  for (const auto mock :
       {mock_memory, mock_ops, mock_rnns, mock_devices, mock_streams, mock_graphs}) {
    mock(api);
  }
  return api;
}

}  // namespace assay::property::runtime
