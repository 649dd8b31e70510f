/* A tensor library in plain C99 that Assay can judge: 30 functions, f32 and f64, no gradients.
 *
 *   cc -std=c99 -O2 -shared -fPIC tiny.c -o libtiny_tensor.so -lm
 *   assay check --subject libtiny_tensor.so --prefix tiny_
 *
 * Each function has the signature of its namesake in <assay/assay.h>. What the library cannot do,
 * it leaves out or refuses with a message that starts with "unsupported:".
 */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The codes of Assay's C ABI. */
enum { F32 = 6, F64 = 7, CPU = 0 };
enum { MAX_RANK = 16 };

/* Assay passes handles around and never looks inside. */
typedef struct {
  int dtype;
  int rank;
  int64_t shape[MAX_RANK];
  int64_t size;
  /* Floats or doubles, row-major. */
  void* data;
} Tensor;

/* Computing in a wider type and rounding once is the easy way to stay within Assay's bounds. */
typedef long double Wide;

static int64_t live_tensors;

/* 1. Errors. A function returns NULL, or a message that the caller frees. */

static char* error(const char* text) {
  char* message = malloc(strlen(text) + 1);
  if (message == NULL) {
    abort();
  }
  return strcpy(message, text);
}

void tiny_free_string(char* message) { free(message); }

/* 2. Tensors. With free_string, the next six functions are all that a subject must have. */

static int64_t bytes_of(const Tensor* t) {
  return t->size * (t->dtype == F32 ? sizeof(float) : sizeof(double));
}

static Wide load(const Tensor* t, int64_t index) {
  return t->dtype == F32 ? ((float*)t->data)[index] : ((double*)t->data)[index];
}

static void store(Tensor* t, int64_t index, Wide value) {
  if (t->dtype == F32) {
    ((float*)t->data)[index] = (float)value;
  } else {
    ((double*)t->data)[index] = (double)value;
  }
}

static char* allocate(const int64_t* shape, int rank, int dtype, Tensor** result) {
  if (dtype != F32 && dtype != F64) {
    return error("unsupported: only f32 and f64");
  }
  if (rank > MAX_RANK) {
    return error("unsupported: more than 16 dims");
  }
  Tensor header = {.dtype = dtype, .rank = rank, .size = 1};
  for (int dim = 0; dim < rank; ++dim) {
    header.shape[dim] = shape[dim];
    header.size *= shape[dim];
  }
  *result = malloc(sizeof(Tensor) + bytes_of(&header));
  if (*result == NULL) {
    return error("out of memory");
  }
  header.data = *result + 1;
  **result = header;
  ++live_tensors;
  return NULL;
}

static char* allocate_on(int device_type, const int64_t* shape, int rank, int dtype,
                         Tensor** result) {
  return device_type == CPU ? allocate(shape, rank, dtype, result)
                            : error("unsupported: only the CPU");
}

/* What goes in must come back bit for bit: that is how Assay sees that an op spares its inputs. */
char* tiny_from_blob(const void* data, const int64_t* shape, int rank, int dtype, int device_type,
                     int device_index, Tensor** result) {
  (void)device_index;
  char* problem = allocate_on(device_type, shape, rank, dtype, result);
  if (problem == NULL) {
    memcpy((*result)->data, data, bytes_of(*result));
  }
  return problem;
}

char* tiny_copy_data(const Tensor* t, void* buffer, int64_t buffer_bytes) {
  if (buffer_bytes < bytes_of(t)) {
    return error("[copy_data] the buffer is too short");
  }
  memcpy(buffer, t->data, bytes_of(t));
  return NULL;
}

int tiny_ndim(const Tensor* t) { return t->rank; }
int64_t tiny_shape(const Tensor* t, int dim) { return t->shape[dim < 0 ? dim + t->rank : dim]; }
int tiny_dtype(const Tensor* t) { return t->dtype; }

void tiny_free_tensor(Tensor* t) {
  live_tensors -= t != NULL;
  free(t);
}

/* Optional: with it, Assay finds leaked handles. */
int64_t tiny_live_tensor_count(void) { return live_tensors; }

/* 3. Ops. Assay judges each one that it finds. */

char* tiny_full(const int64_t* shape, int rank, double value, int dtype, int device_type,
                int device_index, Tensor** result) {
  (void)device_index;
  char* problem = allocate_on(device_type, shape, rank, dtype, result);
  for (int64_t i = 0; problem == NULL && i < (*result)->size; ++i) {
    store(*result, i, value);
  }
  return problem;
}

char* tiny_zeros(const int64_t* shape, int rank, int dtype, int device_type, int device_index,
                 Tensor** result) {
  return tiny_full(shape, rank, 0, dtype, device_type, device_index, result);
}

static char* map(const Tensor* t, Wide (*function)(Wide), Tensor** result) {
  char* problem = allocate(t->shape, t->rank, t->dtype, result);
  for (int64_t i = 0; problem == NULL && i < t->size; ++i) {
    store(*result, i, function(load(t, i)));
  }
  return problem;
}

static Wide negative(Wide x) { return -x; }
static Wide logistic(Wide x) { return 1 / (1 + expl(-x)); }
/* Not fmaxl(x, 0), which would turn NaN into 0. */
static Wide rectified(Wide x) { return x < 0 ? 0 : x; }

char* tiny_neg(const Tensor* t, Tensor** result) { return map(t, negative, result); }
char* tiny_abs(const Tensor* t, Tensor** result) { return map(t, fabsl, result); }
char* tiny_floor(const Tensor* t, Tensor** result) { return map(t, floorl, result); }
char* tiny_ceil(const Tensor* t, Tensor** result) { return map(t, ceill, result); }
char* tiny_exp(const Tensor* t, Tensor** result) { return map(t, expl, result); }
char* tiny_log(const Tensor* t, Tensor** result) { return map(t, logl, result); }
char* tiny_log1p(const Tensor* t, Tensor** result) { return map(t, log1pl, result); }
char* tiny_sqrt(const Tensor* t, Tensor** result) { return map(t, sqrtl, result); }
char* tiny_sin(const Tensor* t, Tensor** result) { return map(t, sinl, result); }
char* tiny_tanh_op(const Tensor* t, Tensor** result) { return map(t, tanhl, result); }
char* tiny_sigmoid(const Tensor* t, Tensor** result) { return map(t, logistic, result); }
char* tiny_relu(const Tensor* t, Tensor** result) { return map(t, rectified, result); }

/* Broadcasting lines dims up from the right, and takes missing ones for 1. */
static int64_t size_from_right(const Tensor* t, int back) {
  return back <= t->rank ? t->shape[t->rank - back] : 1;
}

static Wide broadcast_value(const Tensor* t, const Tensor* whole, int64_t index) {
  int64_t position = 0;
  int64_t stride = 1;
  for (int back = 1; back <= t->rank; ++back) {
    position += index % size_from_right(whole, back) % size_from_right(t, back) * stride;
    stride *= size_from_right(t, back);
    index /= size_from_right(whole, back);
  }
  return load(t, position);
}

/* PyTorch's rule: the wider dtype, except that a 0-d tensor gives way to one with dims. */
static int promoted_dtype(const Tensor* a, const Tensor* b) {
  if ((a->rank == 0) != (b->rank == 0)) {
    return a->rank == 0 ? b->dtype : a->dtype;
  }
  return a->dtype == F64 ? F64 : b->dtype;
}

static char* combine(const Tensor* a, const Tensor* b, Wide (*function)(Wide, Wide),
                     Tensor** result) {
  const int rank = a->rank > b->rank ? a->rank : b->rank;
  int64_t shape[MAX_RANK];
  for (int back = 1; back <= rank; ++back) {
    const int64_t in_a = size_from_right(a, back);
    const int64_t in_b = size_from_right(b, back);
    if (in_a != in_b && in_a != 1 && in_b != 1) {
      return error("the shapes do not broadcast");
    }
    shape[rank - back] = in_a == 1 ? in_b : in_a;
  }
  char* problem = allocate(shape, rank, promoted_dtype(a, b), result);
  for (int64_t i = 0; problem == NULL && i < (*result)->size; ++i) {
    store(*result, i, function(broadcast_value(a, *result, i), broadcast_value(b, *result, i)));
  }
  return problem;
}

static Wide plus(Wide a, Wide b) { return a + b; }
static Wide minus(Wide a, Wide b) { return a - b; }
static Wide times(Wide a, Wide b) { return a * b; }
static Wide over(Wide a, Wide b) { return a / b; }

char* tiny_add(const Tensor* a, const Tensor* b, Tensor** out) { return combine(a, b, plus, out); }
char* tiny_sub(const Tensor* a, const Tensor* b, Tensor** out) { return combine(a, b, minus, out); }
char* tiny_mul(const Tensor* a, const Tensor* b, Tensor** out) { return combine(a, b, times, out); }
char* tiny_div(const Tensor* a, const Tensor* b, Tensor** out) { return combine(a, b, over, out); }

static char* divided_total(const Tensor* t, int64_t divisor, Tensor** result) {
  Wide total = 0;
  for (int64_t i = 0; i < t->size; ++i) {
    total += load(t, i);
  }
  char* problem = allocate(NULL, 0, t->dtype, result);
  if (problem == NULL) {
    store(*result, 0, total / divisor);
  }
  return problem;
}

char* tiny_sum(const Tensor* t, Tensor** result) { return divided_total(t, 1, result); }
char* tiny_mean(const Tensor* t, Tensor** result) { return divided_total(t, t->size, result); }

/* An op may take some calls and not others. Those that it refuses are no failures. */
char* tiny_softmax(const Tensor* t, int dim, Tensor** result) {
  if (t->rank == 0 || (dim != -1 && dim != t->rank - 1)) {
    return error("unsupported: softmax only along the last dim");
  }
  const int64_t width = size_from_right(t, 1);
  char* problem = allocate(t->shape, t->rank, t->dtype, result);
  for (int64_t start = 0; problem == NULL && start < t->size; start += width) {
    Wide largest = -INFINITY;
    for (int64_t i = start; i < start + width; ++i) {
      largest = fmaxl(largest, load(t, i));
    }
    Wide total = 0;
    for (int64_t i = start; i < start + width; ++i) {
      total += expl(load(t, i) - largest);
    }
    for (int64_t i = start; i < start + width; ++i) {
      store(*result, i, expl(load(t, i) - largest) / total);
    }
  }
  return problem;
}

char* tiny_matmul(const Tensor* a, const Tensor* b, Tensor** result) {
  if (a->rank != 2 || b->rank != 2) {
    return error("unsupported: matmul only of two matrices");
  }
  const int64_t depth = a->shape[1];
  if (depth != b->shape[0] || a->dtype != b->dtype) {
    return error("[matmul] the matrices do not fit together");
  }
  const int64_t shape[] = {a->shape[0], b->shape[1]};
  char* problem = allocate(shape, 2, a->dtype, result);
  for (int64_t i = 0; problem == NULL && i < (*result)->size; ++i) {
    const int64_t row = i / shape[1];
    const int64_t column = i % shape[1];
    Wide total = 0;
    for (int64_t k = 0; k < depth; ++k) {
      total += load(a, row * depth + k) * load(b, k * shape[1] + column);
    }
    store(*result, i, total);
  }
  return problem;
}
