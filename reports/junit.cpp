#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <sstream>

#include "reports/results_file.hpp"

namespace assay::reports {
namespace {

/// A subject's message may hold any bytes; XML takes neither broken UTF-8 nor control characters.
std::string xml_text(const std::string& bytes) {
  std::string text = Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' && letter != '\n'; }, ' ');
  return text;
}

void increment(pugi::xml_node suite, const char* counter) {
  for (const pugi::xml_node node : {suite, suite.parent()}) {
    node.attribute(counter).set_value(node.attribute(counter).as_int() + 1);
  }
}

pugi::xml_node append_counted(pugi::xml_node parent, const char* tag, const std::string& name) {
  pugi::xml_node node = parent.append_child(tag);
  node.append_attribute("name") = name.c_str();
  for (const char* counter : {"tests", "failures", "errors", "skipped"}) {
    node.append_attribute(counter) = 0;
  }
  return node;
}

void append_result(pugi::xml_node suite, const Run& run, const ResultKey& key,
                   const Result& result) {
  pugi::xml_node test = suite.append_child("testcase");
  test.append_attribute("classname") = suite.attribute("name").value();
  test.append_attribute("name") =
      fmt::format("{} {} {} {} {}", key.op, key.check, name_of(key.dtype), run.device,
                  name_of(key.direction))
          .c_str();
  increment(suite, "tests");
  if (result.status == Status::pass) {
    return;
  }
  if (!is_failure(result.status)) {
    const std::string reason = result.status == Status::known
                                   ? fmt::format("known: {}", fmt::join(result.known, ", "))
                                   : result.reason;
    test.append_child("skipped").append_attribute("message") = xml_text(reason).c_str();
    increment(suite, "skipped");
    return;
  }
  const bool is_error = result.status != Status::fail;
  pugi::xml_node problem = test.append_child(is_error ? "error" : "failure");
  problem.append_attribute("message") = xml_text(result.failures.front().message).c_str();
  std::string details;
  for (const Failure& failure : result.failures) {
    details += describe_failure(run, key, failure);
  }
  problem.text() = xml_text(details).c_str();
  increment(suite, is_error ? "errors" : "failures");
}

void append_pass(pugi::xml_node root, const Pass& pass) {
  const std::string suffix = pass.switches.empty() ? "" : ' ' + pass.switches;
  pugi::xml_node suite;
  for (const auto& [key, result] : pass.results) {
    const std::string name = fmt::format("{}.{}{}", key.suite, key.family, suffix);
    if (name != suite.attribute("name").value()) {
      suite = append_counted(root, "testsuite", name);
    }
    append_result(suite, pass.run, key, result);
  }
}

}  // namespace

void write_junit(const Path& folder, const std::vector<Pass>& passes) {
  pugi::xml_document document;
  const pugi::xml_node root = append_counted(document, "testsuites", "assay");
  for (const Pass& pass : passes) {
    append_pass(root, pass);
  }
  std::ostringstream text;
  document.save(text, "  ");
  write_file(folder / "junit.xml", text.view());
}

}  // namespace assay::reports
