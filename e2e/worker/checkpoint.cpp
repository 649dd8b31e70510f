#include "e2e/worker/checkpoint.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "harness/support/error.hpp"
#include "harness/support/field.hpp"

namespace assay::e2e {
namespace {

using harness::Field;

constexpr std::int64_t kMostLayers = 1024;
constexpr std::int64_t kLargestSize = 1 << 24;
constexpr std::int64_t kRows = 2;
constexpr std::int64_t kLength = 32;
// Adam moves a logit by about lr × width a step, so this rate suits a model of any width.
constexpr double kRateTimesWidth = 0.2;

const std::map<std::string, harness::DType> kWeightDTypes = {{"F16", harness::DType::f16},
                                                             {"BF16", harness::DType::bf16},
                                                             {"F32", harness::DType::f32},
                                                             {"F64", harness::DType::f64}};

bool flag_or(const Field& config, std::string_view key, bool usual) {
  const auto flag = config.find(key);
  if (flag && !flag->json().is_boolean()) {
    flag->fail_expecting("true or false");
  }
  return flag ? flag->json().get<bool>() : usual;
}

double positive_or(const std::optional<Field>& field, double usual) {
  if (field && !(field->real() > 0)) {
    field->fail_expecting("a positive number");
  }
  return field ? field->real() : usual;
}

bool uses_tanh_gelu(const Field& config) {
  constexpr std::array<std::string_view, 3> kTanhForms = {"gelu_new", "gelu_fast",
                                                          "gelu_pytorch_tanh"};
  const auto activation = config.find("hidden_act");
  if (!activation || activation->text() == "gelu") {
    return false;
  }
  if (std::ranges::count(kTanhForms, activation->text()) == 0) {
    activation->fail_expecting("gelu or one of its tanh forms");
  }
  return true;
}

void require_unscaled_rotary(const Field& config) {
  for (const char* group : {"rope_parameters", "rope_scaling"}) {
    for (const char* key : {"rope_type", "type"}) {
      const auto type = config.find(group) ? config[group].find(key) : std::nullopt;
      if (type && type->text() != "default") {
        type->fail_expecting("the default rotary embedding");
      }
    }
  }
}

/// transformers 5 moved the rotary settings into a group, under new keys.
std::optional<Field> rotary_setting(const Field& config, std::string_view key,
                                    std::string_view old_key) {
  if (const auto group = config.find("rope_parameters"); group && group->find(key)) {
    return group->find(key);
  }
  return config.find(old_key) ? config.find(old_key) : config.find(key);
}

std::int64_t rotary_features(const Field& config, std::int64_t head_size) {
  const auto given = rotary_setting(config, "partial_rotary_factor", "rotary_pct");
  const double share = given ? given->real() : 0.25;
  if (!(share >= 0 && share <= 1)) {
    given->fail_expecting("a share from 0 to 1");
  }
  const auto features = static_cast<std::int64_t>(share * static_cast<double>(head_size));
  if (features % 2 != 0) {
    throw harness::Error("expected an even number of rotary features but {} of a head of {} is {}",
                         share, head_size, features);
  }
  return features;
}

nn::PythiaConfig parse_config(const Field& json) {
  if (const auto type = json.find("model_type"); type && type->text() != "gpt_neox") {
    type->fail_expecting("gpt_neox");
  }
  require_unscaled_rotary(json);
  nn::PythiaConfig config{
      .layers = json["num_hidden_layers"].integer_in(1, kMostLayers),
      .width = json["hidden_size"].integer_in(1, kLargestSize),
      .heads = json["num_attention_heads"].integer_in(1, kLargestSize),
      .mlp_width = json["intermediate_size"].integer_in(1, kLargestSize),
      .vocabulary = json["vocab_size"].integer_in(2, kLargestSize),
      .rotary_base = positive_or(rotary_setting(json, "rope_theta", "rotary_emb_base"), 10000),
      .norm_eps = positive_or(json.find("layer_norm_eps"), 1e-5),
      .parallel_residual = flag_or(json, "use_parallel_residual", true),
      .attention_bias = flag_or(json, "attention_bias", true),
      .tanh_gelu = uses_tanh_gelu(json),
      .tied_output = flag_or(json, "tie_word_embeddings", false)};
  if (config.width % config.heads != 0) {
    json["num_attention_heads"].fail_expecting("a divisor of hidden_size");
  }
  config.rotary_features = rotary_features(json, config.width / config.heads);
  return config;
}

/// From a tensor's name to that of its file.
std::map<std::string, std::string> parse_weight_map(const Field& json) {
  std::map<std::string, std::string> names;
  const Field map = json["weight_map"];
  for (const std::string& tensor : map.keys()) {
    const std::filesystem::path file = map[tensor].text();
    if (file.empty() || file != file.filename()) {
      map[tensor].fail_expecting("the name of a file in the same folder");
    }
    names[tensor] = file;
  }
  return names;
}

template <class Parse>
auto read_json(const std::filesystem::path& path, Parse parse) {
  try {
    if (!is_regular_file(path)) {
      throw harness::Error("is missing");
    }
    const auto json = harness::Json::parse(std::ifstream(path), nullptr, false);
    if (json.is_discarded()) {
      throw harness::Error("is not JSON");
    }
    return parse(Field(json));
  } catch (const harness::Error& error) {
    throw harness::Error("{}: {}", path.string(), error.what());
  }
}

}  // namespace

Checkpoint::Checkpoint(const std::filesystem::path& folder)
    : config_(read_json(folder / "config.json", parse_config)) {
  open_files(folder);
  for (const nn::Uniform& weight : nn::Pythia::plan(config_).weights) {
    (void)find(weight);
  }
}

void Checkpoint::open_files(const std::filesystem::path& folder) {
  const std::filesystem::path single = folder / "model.safetensors";
  const std::filesystem::path index = folder / "model.safetensors.index.json";
  listing_ = exists(single) || !exists(index) ? single : index;
  if (listing_ == single) {
    const auto file = std::make_shared<const File>(single);
    for (const auto& [tensor, entry] : file->entries()) {
      files_[tensor] = file;
    }
    return;
  }
  std::map<std::string, std::shared_ptr<const File>> opened;
  for (const auto& [tensor, name] : read_json(index, parse_weight_map)) {
    if (!opened.contains(name)) {
      opened[name] = std::make_shared<const File>(folder / name);
    }
    files_[tensor] = opened[name];
  }
}

std::pair<const Checkpoint::File*, const Checkpoint::File::Entry*> Checkpoint::find(
    const nn::Uniform& weight) const {
  auto listed = files_.find(weight.name);
  if (listed == files_.end() && weight.name == "embed_out.weight") {
    listed = files_.find("lm_head.weight");  // Its name inside transformers 5.
  }
  if (listed == files_.end()) {
    throw harness::Error("{}: the weight {} is missing", listing_.string(), weight.name);
  }
  const File& file = *listed->second;
  const auto refuse = [&](const std::string& reason) {
    throw harness::Error("{}: the weight {} {}", file.path().string(), weight.name, reason);
  };
  if (!file.entries().contains(listed->first)) {
    refuse("is missing");
  }
  const File::Entry& entry = file.entries().at(listed->first);
  if (entry.shape != weight.shape) {
    refuse(fmt::format("has the shape {}, but config.json implies {}",
                       harness::format_shape(entry.shape), harness::format_shape(weight.shape)));
  }
  if (!kWeightDTypes.contains(entry.dtype)) {
    refuse(fmt::format("has the dtype {}, not F16, BF16, F32 or F64", entry.dtype));
  }
  const std::size_t item_size = harness::info(kWeightDTypes.at(entry.dtype)).item_size;
  if (std::cmp_not_equal(entry.size, harness::element_count(entry.shape) * item_size)) {
    refuse(fmt::format("has {} bytes, which do not fit its shape", entry.size));
  }
  return {&file, &entry};
}

nn::NamedTensors Checkpoint::weights(Device device) const {
  nn::NamedTensors weights;
  for (const nn::Uniform& weight : nn::Pythia::plan(config_).weights) {
    const auto [file, entry] = find(weight);
    const auto dtype = static_cast<DType>(kWeightDTypes.at(entry->dtype));
    weights.add(weight.name,
                from_blob(file->read(*entry).data(), entry->shape, dtype, device).to(DType::f32));
  }
  return weights;
}

nn::Recipe Checkpoint::recipe(std::vector<std::int64_t> text) const {
  constexpr std::int64_t kTokens = (kRows * kLength) + 1;
  if (std::ssize(text) < kTokens || std::ranges::min(text) < 0) {
    throw harness::Error("expected a text of at least {} token ids, none negative", kTokens);
  }
  text.resize(kTokens);
  for (std::int64_t& token : text) {
    token %= config_.vocabulary;
  }
  nn::Recipe recipe = nn::Pythia::recipe("pythia", config_, kLength);
  recipe.batch = [text](std::uint64_t) { return nn::Pythia::batch_of(text, kLength); };
  recipe.optimizer.lr = kRateTimesWidth / static_cast<double>(config_.width);
  return recipe;
}

}  // namespace assay::e2e
