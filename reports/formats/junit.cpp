#include "reports/formats/junit.hpp"

#include <fmt/format.h>

#include <pugixml.hpp>
#include <sstream>

#include "reports/formats/text.hpp"

namespace assay::reports {
namespace {

using harness::Status;

void add_attribute(pugi::xml_node node, const char* name, std::string_view text) {
  node.append_attribute(name) = printable(text).c_str();
}

void increment(pugi::xml_node suite, const char* counter) {
  for (const pugi::xml_node node : {suite, suite.parent()}) {
    node.attribute(counter).set_value(node.attribute(counter).as_int() + 1);
  }
}

pugi::xml_node append_counted(pugi::xml_node parent, const char* tag, std::string_view name) {
  pugi::xml_node node = parent.append_child(tag);
  add_attribute(node, "name", name);
  for (const char* counter : {"tests", "failures", "errors", "skipped"}) {
    node.append_attribute(counter) = 0;
  }
  return node;
}

void append_result(pugi::xml_node suite, const StoredRun& run, const StoredResult& result) {
  pugi::xml_node test = suite.append_child("testcase");
  add_attribute(test, "classname", suite.attribute("name").value());
  add_attribute(test, "name",
                fmt::format("{} {} {} {} {}", result.op, result.check, result.dtype, result.device,
                            result.direction));
  increment(suite, "tests");
  if (result.status == Status::pass) {
    return;
  }
  if (!is_failure(result.status) || !fails_at(result, run.fail_on)) {
    const std::string lead =
        is_failure(result.status) ? fmt::format("below --fail-on {}: ", name_of(run.fail_on)) : "";
    add_attribute(test.append_child("skipped"), "message", lead + explanation_of(result));
    increment(suite, "skipped");
    return;
  }
  const bool is_error = result.status != Status::fail;
  const pugi::xml_node problem = test.append_child(is_error ? "error" : "failure");
  add_attribute(problem, "message", explanation_of(result));
  std::string details;
  for (const StoredFailure& failure : result.failures) {
    details += describe_failure(run, result, failure);
  }
  problem.text() = printable(details).c_str();
  increment(suite, is_error ? "errors" : "failures");
}

}  // namespace

std::string junit_xml(const StoredRun& run) {
  pugi::xml_document document;
  const pugi::xml_node root = append_counted(document, "testsuites", "assay");
  pugi::xml_node suite;
  std::string open_suite;
  for (const StoredResult& result : run.results) {
    const std::string name = fmt::format("{}.{}{}{}", result.suite, result.family,
                                         result.switches.empty() ? "" : " ", result.switches);
    if (name != open_suite) {
      suite = append_counted(root, "testsuite", name);
      open_suite = name;
    }
    append_result(suite, run, result);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace assay::reports
