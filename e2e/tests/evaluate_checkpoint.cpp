// evaluate_checkpoint FOLDER OUT TOKEN... runs a checkpoint on two rows of a text, without the
// harness. OUT receives the logits and each weight's gradient, as files of raw f32.

#include <fstream>
#include <iostream>

#include "e2e/worker/checkpoint.hpp"

namespace {

void write(const std::filesystem::path& path, const assay::Tensor& tensor) {
  const std::vector<float> values = tensor.to_vector<float>();
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(float)));
}

void evaluate(const std::filesystem::path& folder, const std::filesystem::path& out,
              const std::vector<std::int64_t>& text) {
  using namespace assay;
  install_api(linked_api());
  const e2e::Checkpoint checkpoint(folder);
  const nn::NamedTensors weights = checkpoint.weights(Device::cpu());
  for (const Tensor& weight : weights.tensors()) {
    weight.set_requires_grad(true);
  }
  const std::int64_t length = std::ssize(text) / 2;
  nn::NamedTensors batch;
  for (const nn::Values& values : nn::Pythia::batch_of(text, length)) {
    batch.upload(values, Device::cpu());
  }
  const nn::Pythia model(checkpoint.config(), weights, length);
  write(out / "logits", model.logits(batch["tokens"]));
  model.loss(batch).backward();
  for (const std::string& name : weights.names()) {
    write(out / name, weights[name].grad());
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  try {
    std::vector<std::int64_t> text;
    for (std::size_t index = 2; index < arguments.size(); ++index) {
      text.push_back(std::stoll(arguments[index]));
    }
    evaluate(arguments.at(0), arguments.at(1), text);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
  return 0;
}
