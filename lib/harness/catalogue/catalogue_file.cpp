// Reads share/assay/catalogue.json, which the build makes from the ops' declarations.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "harness/catalogue/signature.hpp"
#include "harness/support/error.hpp"
#include "harness/support/mapped.hpp"

namespace assay::harness {
namespace {

constexpr int kCatalogueFormat = 1;
// In the order of their enumerations.
constexpr auto kTypeNames =
    std::to_array<std::string_view>({"tensor", "rnn_params", "other_handle", "i32", "i64", "u64",
                                     "f32", "f64", "flag", "dtype", "device", "bytes", "cstr"});
constexpr auto kExtentNames =
    std::to_array<std::string_view>({"single", "with_length", "counted", "fixed", "implied"});
constexpr auto kKindNames = std::to_array<std::string_view>({"op", "random", "runtime"});

template <class Enum>
Enum enumerator(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw Error("the catalogue has the word '{}', which this program does not know", name);
  }
  return static_cast<Enum>(found - names.begin());
}

Param param_from(const Field& param) {
  const std::vector<std::string> marks = param["marks"].texts();
  const auto has = [&](std::string_view mark) { return std::ranges::count(marks, mark) > 0; };
  const std::optional<Field> length_param = param.find("length_param");
  const std::optional<Field> fixed_length = param.find("fixed_length");
  return {.name = param["name"].text(),
          .type = enumerator<Type>(kTypeNames, param["type"].text()),
          .extent = enumerator<Extent>(kExtentNames, param["extent"].text()),
          .length_param = length_param ? length_param->text() : std::string_view(),
          .fixed_length = fixed_length ? static_cast<int>(fixed_length->integer()) : 0,
          .optional = has("optional"),
          .modified = has("modified"),
          .grad_modified = has("grad_modified"),
          .out = has("out"),
          .in_case = has("in_case"),
          .differentiable = has("differentiable")};
}

Signature signature_from(const Field& function) {
  Signature signature{.name = function["name"].text(),
                      .family = function["family"].text(),
                      .kind = enumerator<Kind>(kKindNames, function["kind"].text()),
                      .params = mapped(function["params"].items(), param_from),
                      .results = mapped(function["results"].items(), param_from),
                      .dtype_param = function["dtype_param"].text(),
                      .meaning = function["meaning"].text(),
                      .declaration = function};
  for (const std::string& dtype : function["dtypes"].texts()) {
    signature.dtypes.push_back(dtype_named(dtype).value());
  }
  if (signature.kind != Kind::runtime) {
    signature.transfers = function["transfers"].texts();
    for (const std::string& trait : function["traits"].keys()) {
      signature.traits[enumerator<Trait>(kTraitNames, trait)] = function["traits"][trait].items();
    }
  }
  return signature;
}

Json read_catalogue() {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
                    "share" / "assay" / "catalogue.json";
  Json document = Json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/false);
  if (document.is_discarded()) {
    throw Error("cannot read the catalogue of ops, {}", path.string());
  }
  Field(document).require_format(kCatalogueFormat);
  return document;
}

}  // namespace

std::span<const Signature> signatures() {
  // The signatures point into this.
  static const Json document = read_catalogue();
  static const auto all = mapped(Field(document)["functions"].items(), signature_from);
  return all;
}

}  // namespace assay::harness
