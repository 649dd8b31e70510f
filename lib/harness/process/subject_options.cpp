#include "harness/process/subject_options.hpp"

#include <nlohmann/json.hpp>

#include "harness/support/field.hpp"

namespace assay::harness {

std::string encode(const SubjectOptions& options) {
  const Json json = {{"library", options.library.string()},
                     {"prefix", options.prefix},
                     {"device", name_of(options.device)},
                     {"raw", options.raw},
                     {"plugin", options.plugin.string()},
                     {"tf32", options.tf32},
                     {"deterministic", options.deterministic},
                     {"attention", options.attention},
                     {"symbols", options.symbols},
                     {"left_out", options.left_out}};
  return json.dump();
}

SubjectOptions decode_subject_options(const std::string& text) {
  using Texts = std::map<std::string, std::string>;
  const Json json = Json::parse(text);
  return {.library = json.at("library").get<std::string>(),
          .prefix = json.at("prefix"),
          .device = parse_device(json.at("device").get<std::string>()),
          .raw = json.at("raw"),
          .plugin = json.at("plugin").get<std::string>(),
          .tf32 = json.at("tf32"),
          .deterministic = json.at("deterministic"),
          .attention = json.at("attention"),
          .symbols = json.at("symbols").get<Texts>(),
          .left_out = json.at("left_out").get<Texts>()};
}

}  // namespace assay::harness
