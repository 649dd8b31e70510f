#include "harness/c_worker/switches.hpp"

#include "harness/support/error.hpp"

namespace assay::harness {

void apply_switches(const Library& library, const SubjectOptions& options) {
  const Api& api = library.api();
  const auto needed = [&](auto function, std::string_view flag, std::string_view name) {
    if (function == nullptr) {
      throw Error("{} needs {}, which the subject lacks", flag, library.symbol_of(name));
    }
    return function;
  };
  if (options.raw) {
    needed(api.set_workarounds, "--raw", "set_workarounds")(0);
  }
  // libtorch starts with both shortcuts on, and the bounds allow neither.
  if (options.tf32 || api.set_tf32 != nullptr) {
    needed(api.set_tf32, "--tf32", "set_tf32")(options.tf32);
  }
  if (api.set_reduced_precision_sums != nullptr) {
    api.set_reduced_precision_sums(0);
  }
  if (options.deterministic) {
    needed(api.set_deterministic, "--deterministic", "set_deterministic")(1);
  }
  if (!options.attention.empty()) {
    const auto choose = needed(api.set_attention_backend, "--attention", "set_attention_backend");
    try {
      library.raise(choose(options.attention.c_str()));
    } catch (const Refusal& refusal) {
      throw Error("the subject refused --attention {}: {}", options.attention, refusal.what());
    }
  }
}

}  // namespace assay::harness
