#include "harness/execution/server.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "harness/case_json.hpp"
#include "harness/channel.hpp"
#include "harness/error.hpp"
#include "harness/execution/execute.hpp"
#include "harness/execution/requests.hpp"

namespace assay::harness {
namespace {

constexpr std::array<std::string_view, 7> kEssentialFunctions = {
    "from_blob", "copy_data", "ndim", "shape", "dtype", "free_tensor", "free_string"};

void require_essentials(const Library& library, const SubjectOptions& options) {
  std::vector<std::string> lacking;
  for (const std::string_view name : kEssentialFunctions) {
    if (std::ranges::find(library.missing(), name) != library.missing().end()) {
      lacking.push_back(options.prefix + std::string(name));
    }
  }
  if (!lacking.empty()) {
    throw Error("{} lacks {}, which every subject needs; is --prefix right?",
                options.library.string(), fmt::join(lacking, ", "));
  }
}

void require_device(const Tensors& tensors) {
  if (tensors.device().type == DeviceType::cpu) {
    return;
  }
  try {
    (void)tensors.upload(Array::zeros(DType::f32, {1}));
  } catch (const Refusal& refusal) {
    throw Error("the subject cannot use {}: {}", name_of(tensors.device()), refusal.what());
  }
}

Json describe(const Library& library) {
  Json build = Json::object();
  if (library.api().build_info != nullptr) {
    build = Json::parse(library.api().build_info());
  } else if (dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD) != nullptr) {
    build["libtorch"] = "unknown";
  }
  return {{"build", build}, {"missing", library.missing()}};
}

Json respond(const Tensors& tensors, const Field& request) {
  const std::string& action = request["do"].text();
  if (action == "run") {
    return outcome_to_json(execute(tensors, case_from_json(request["case"])));
  }
  if (action == "describe") {
    return describe(tensors.library());
  }
  if (const std::optional<Outcome> outcome = answer_request(tensors, request)) {
    return outcome_to_json(*outcome);
  }
  request["do"].fail_expecting("a known request");
}

void serve(Channel& channel, const SubjectOptions& options) {
  Json request = channel.receive();
  const Library library(options.library, options.prefix);
  require_essentials(library, options);
  if (options.raw) {
    if (library.api().set_workarounds == nullptr) {
      throw Error("--raw needs {}set_workarounds, which the subject lacks", options.prefix);
    }
    library.api().set_workarounds(0);
  }
  const Tensors tensors(library, options.device);
  require_device(tensors);
  while (true) {
    Json reply;
    try {
      reply = respond(tensors, Field(request));
    } catch (const Error& error) {
      reply = {{"error", error.what()}};
    }
    channel.send(reply);
    request = channel.receive();
  }
}

}  // namespace

void serve_subject(const SubjectOptions& options) {
  // Whatever the subject prints must stay out of the channel.
  Channel channel(dup(STDOUT_FILENO));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  try {
    serve(channel, options);
  } catch (const Channel::Closed&) {
    return;
  } catch (const Error& error) {
    channel.send({{"error", error.what()}});
  }
}

}  // namespace assay::harness
