#include "harness/c_worker/server.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "harness/c_worker/execute.hpp"
#include "harness/case/case_json.hpp"
#include "harness/process/channel.hpp"
#include "harness/process/description.hpp"
#include "harness/support/error.hpp"

namespace assay::harness {
namespace {

constexpr std::array<std::string_view, 7> kEssentialFunctions = {
    "from_blob", "copy_data", "ndim", "shape", "dtype", "free_tensor", "free_string"};

bool lacks(const Library& library, std::string_view name) {
  return std::ranges::find(library.missing(), name) != library.missing().end();
}

void require_essentials(const Library& library, const SubjectOptions& options) {
  std::vector<std::string> lacking;
  for (const std::string_view name : kEssentialFunctions) {
    if (options.left_out.contains(std::string(name))) {
      throw Error("the settings leave out {}, which every subject needs", name);
    }
    if (lacks(library, name)) {
      lacking.push_back(library.symbol_of(name));
    }
  }
  if (!lacking.empty()) {
    throw Error("{} lacks {}, which every subject needs; is --prefix right?",
                options.library.string(), fmt::join(lacking, ", "));
  }
}

/// After the subject, so that the plug-in registers with the libtorch that the subject brought.
void load_plugin(const std::filesystem::path& plugin) {
  if (!plugin.empty() && dlopen(plugin.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    throw Error("cannot load the plug-in: {}", dlerror());
  }
}

/// Sets the library's process-wide switches. Throws an Error if it lacks one that was asked for.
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

/// Waits for the device and tries it. Gives its error if it does not work, as after an assert in a
/// kernel. The CPU always works.
std::optional<std::string> device_error(const Tensors& tensors) {
  const Device device = tensors.device();
  if (device.type == DeviceType::cpu) {
    return std::nullopt;
  }
  const Api& api = tensors.library().api();
  if (api.device_synchronize != nullptr) {
    // This brings out the errors of other streams. Its own error proves nothing, since a plug-in
    // need not support it: a lost device fails the round trip too.
    if (char* error = api.device_synchronize(static_cast<int>(device.type), device.index)) {
      api.free_string(error);
    }
  }
  try {
    (void)tensors.download(tensors.upload(Array::zeros(DType::f32, {1})).get());
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
  return std::nullopt;
}

void require_device(const Tensors& tensors) {
  if (tensors.device().type == DeviceType::other) {
    throw Error("expected the device cpu, cuda, cuda:N or sim but received '{}'",
                name_of(tensors.device()));
  }
  if (const std::optional<std::string> error = device_error(tensors)) {
    throw Error("the subject cannot use {}: {}", name_of(tensors.device()), *error);
  }
}

/// It lists no ops, because a refusal can name the symbol that is missing.
Json describe(const Library& library, const SubjectOptions& options) {
  Json build = Json::object();
  if (library.api().build_info != nullptr) {
    const char* text = library.api().build_info();
    build = Json::parse(text == nullptr ? "" : text, nullptr, /*allow_exceptions=*/false);
    if (!build.is_object()) {
      throw Error("{} returns no JSON object", library.symbol_of("build_info"));
    }
  } else if (dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr) {
    build["libtorch"] = "unknown";
  }
  const auto text_of = [&](const char* key) {
    return build[key].is_string() ? build[key].get<std::string>() : "unknown";
  };
  Json description = {{"protocol", kProtocolVersion},
                      {"name", options.library.stem().string()},
                      {"requests", Json::array({"*"})},
                      {"build", build},
                      {"missing", library.missing()}};
  if (build.contains("libtorch")) {
    description["uses"] = {{"libtorch", text_of("libtorch")}};
  }
  if (build.contains("dtypes")) {
    description["dtypes"] = build["dtypes"];
  }
  // Without the functions that they take, such a case is refused as any other would be.
  description["takes"] = Json::array({"within", "copies"});
  if (!lacks(library, "autograd_grad")) {
    description["takes"].push_back("tangent");
  }
  description["version"] = text_of("version");
  return description;
}

Outcome carry_out(const Tensors& tensors, const Field& request,
                  const std::vector<RequestHandler>& handlers) {
  if (request["do"].text() == "run") {
    return execute(tensors, case_from_json(request["case"]));
  }
  if (request["do"].text() == "require") {
    return watch(tensors, [&](Outcome&) { tensors.library().require(request["function"].text()); });
  }
  for (const RequestHandler handler : handlers) {
    if (std::optional<Outcome> outcome = handler(tensors, request)) {
      return std::move(*outcome);
    }
  }
  return {.problem = Problem{Status::unsupported, Direction::forward,
                             "unsupported: the request " + request["do"].text()}};
}

/// The request's own error is the better message: it was the first.
Outcome lost_device(std::optional<Problem> first, const std::string& error) {
  if (!first || first->status != Status::fail) {
    first = Problem{Status::fail, Direction::forward, error};
  }
  return {.problem = std::move(first), .device_lost = true};
}

/// The C++ header knows only that a function is null. The library knows its symbol, or why the
/// settings leave it out.
void explain_missing_function(const Library& library, Problem& problem) {
  constexpr std::string_view kFromHeader = "unsupported: the library has no function ";
  if (!problem.message.starts_with(kFromHeader)) {
    return;
  }
  try {
    if (const std::string name = problem.message.substr(kFromHeader.size()); lacks(library, name)) {
      library.require(name);
    }
  } catch (const Refusal& refusal) {
    problem.message = refusal.what();
  }
}

Json respond(const Tensors& tensors, const Field& request,
             const std::vector<RequestHandler>& handlers) {
  Outcome outcome;
  try {
    outcome = carry_out(tensors, request, handlers);
  } catch (const std::runtime_error& thrown) {
    if (!device_error(tensors)) {
      throw;
    }
    return outcome_to_json(lost_device(std::nullopt, thrown.what()));
  }
  if (outcome.problem) {
    explain_missing_function(tensors.library(), *outcome.problem);
  }
  if (const std::optional<std::string> error = device_error(tensors)) {
    return outcome_to_json(lost_device(outcome.problem, *error));
  }
  return outcome_to_json(outcome);
}

void serve(Channel& channel, const SubjectOptions& options,
           const std::vector<RequestHandler>& handlers) {
  Json request = channel.receive();
  const Library library(options.library, options.prefix, options.symbols, options.left_out);
  require_essentials(library, options);
  load_plugin(options.plugin);
  apply_switches(library, options);
  const Tensors tensors(library, options.device);
  require_device(tensors);
  while (true) {
    Json reply;
    try {
      reply = Field(request)["do"].text() == "describe"
                  ? describe(library, options)
                  : respond(tensors, Field(request), handlers);
    } catch (const Error& error) {
      reply = {{"error", error.what()}};
    }
    channel.send(reply);
    request = channel.receive();
  }
}

}  // namespace

void serve_subject(const SubjectOptions& options, const std::vector<RequestHandler>& handlers) {
  // Whatever the subject prints must stay out of the channel.
  Channel channel(dup(STDOUT_FILENO));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  try {
    serve(channel, options, handlers);
  } catch (const Channel::Closed&) {
    return;
  } catch (const Error& error) {
    channel.send({{"error", error.what()}});
  }
}

}  // namespace assay::harness
