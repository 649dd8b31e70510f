/* Trains two layers to compute a linear function, through the C ABI.
 *
 *   cc -std=c99 train.c $(pkg-config --cflags --libs assay) -lm */

#include <assay/assay.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSamples = 32, kInputs = 4, kHidden = 16, kSteps = 100 };
enum { kHiddenWeight, kHiddenBias, kOutputWeight, kOutputBias, kParameters };

static const double kLearningRate = 0.05;
static const double kLargestGradientNorm = 0.2;
static const int kMeanReduction = 1;

typedef struct {
  AssayTensor inputs;
  AssayTensor targets;
} Batch;

/* A function that can fail returns NULL, or a message. */
static void must(char* error) {
  if (error != NULL) {
    fprintf(stderr, "%s\n", error);
    assay_free_string(error);
    exit(EXIT_FAILURE);
  }
}

static AssayTensor matrix(const float* values, int rows, int columns) {
  const int64_t shape[] = {rows, columns};
  AssayTensor result;
  must(assay_from_blob(values, shape, 2, ASSAY_F32, ASSAY_CPU, 0, &result));
  return result;
}

static Batch make_batch(void) {
  const float slopes[kInputs] = {0.5F, -0.3F, 0.7F, -0.2F};
  float inputs[kSamples * kInputs];
  float targets[kSamples];
  for (int sample = 0; sample < kSamples; ++sample) {
    targets[sample] = 0.1F;
    for (int column = 0; column < kInputs; ++column) {
      const int position = sample * kInputs + column;
      inputs[position] = sinf(0.07F * (float)position);
      targets[sample] += slopes[column] * inputs[position];
    }
  }
  return (Batch){matrix(inputs, kSamples, kInputs), matrix(targets, kSamples, 1)};
}

/* Takes over the handle, and returns one to the same tensor, which now gathers a gradient. */
static AssayTensor as_parameter(AssayTensor values) {
  AssayTensor parameter;
  must(assay_set_requires_grad(values, 1, &parameter));
  assay_free_tensor(values);
  return parameter;
}

static AssayTensor make_weight(int inputs, int outputs) {
  const int64_t shape[] = {outputs, inputs};
  AssayTensor values;
  must(assay_randn(shape, 2, ASSAY_F32, ASSAY_CPU, 0, &values));
  must(assay_div_scalar_(values, sqrt(inputs)));
  return as_parameter(values);
}

static AssayTensor make_bias(int64_t outputs) {
  AssayTensor values;
  must(assay_zeros(&outputs, 1, ASSAY_F32, ASSAY_CPU, 0, &values));
  return as_parameter(values);
}

/* Returns the loss, and leaves its gradients in the parameters. */
static float forward_and_backward(const AssayTensor* parameters, Batch batch) {
  AssayTensor hidden;
  AssayTensor active;
  AssayTensor prediction;
  AssayTensor loss;
  must(assay_linear(batch.inputs, parameters[kHiddenWeight], parameters[kHiddenBias], &hidden));
  must(assay_relu(hidden, &active));
  must(assay_linear(active, parameters[kOutputWeight], parameters[kOutputBias], &prediction));
  must(assay_mse_loss(prediction, batch.targets, kMeanReduction, &loss));
  must(assay_backward(loss));

  float value;
  must(assay_copy_data(loss, &value, sizeof value));
  assay_free_tensor(hidden);
  assay_free_tensor(active);
  assay_free_tensor(prediction);
  assay_free_tensor(loss);
  return value;
}

static void descend(const AssayTensor* parameters) {
  double norm;
  must(assay_clip_grad_norm(parameters, kParameters, kLargestGradientNorm, &norm));
  AssayNoGradGuard no_grad = assay_no_grad_guard_new();
  for (int index = 0; index < kParameters; ++index) {
    AssayTensor gradient;
    must(assay_grad(parameters[index], &gradient));
    must(assay_mul_scalar_(gradient, kLearningRate));
    must(assay_sub_(parameters[index], gradient));
    must(assay_zero_grad(parameters[index]));
    assay_free_tensor(gradient);
  }
  assay_no_grad_guard_delete(no_grad);
}

int main(void) {
  assay_manual_seed(1);
  const Batch batch = make_batch();
  AssayTensor parameters[kParameters];
  parameters[kHiddenWeight] = make_weight(kInputs, kHidden);
  parameters[kHiddenBias] = make_bias(kHidden);
  parameters[kOutputWeight] = make_weight(kHidden, 1);
  parameters[kOutputBias] = make_bias(1);

  float losses[kSteps];
  for (int step = 0; step < kSteps; ++step) {
    losses[step] = forward_and_backward(parameters, batch);
    descend(parameters);
  }
  printf("loss %.5f -> %.5f in %d steps\n", losses[0], losses[kSteps - 1], kSteps);

  for (int index = 0; index < kParameters; ++index) {
    assay_free_tensor(parameters[index]);
  }
  assay_free_tensor(batch.inputs);
  assay_free_tensor(batch.targets);

  const bool learned = losses[kSteps - 1] < losses[0] / 10;
  return learned && assay_live_tensor_count() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
