#include "cli/golden.hpp"

#include "cases/freeze.hpp"
#include "cli/installation.hpp"
#include "harness/error.hpp"
#include "harness/interrupt.hpp"
#include "property/suite/golden_inputs.hpp"

namespace assay::cli {
namespace {

cases::Ops ops_with_goldens(const OpFlags& flags) {
  cases::Ops ops = ops_among(flags.select());
  std::erase_if(ops, [](const Signature* op) { return op->kind != Kind::op; });
  if (ops.empty()) {
    throw Error("random ops have no goldens");
  }
  return ops;
}

}  // namespace

Exit refresh_goldens(const GoldenFlags& flags) {
  const cases::Ops ops = ops_with_goldens(flags.ops);
  Jobs jobs(SubjectFlags().job_options(), flags.jobs);
  catch_interrupts();
  cases::refresh_goldens(jobs, installation::cases_folder(), ops, property::golden_inputs,
                         flags.regenerate);
  fmt::print("refreshed the goldens of {} ops\n", ops.size());
  return Exit::held;
}

Exit verify_goldens(const GoldenFlags& flags) {
  Jobs jobs(SubjectFlags().job_options(), flags.jobs);
  catch_interrupts();
  const auto [count, problems] =
      cases::verify_goldens(jobs, installation::cases_folder(), ops_with_goldens(flags.ops));
  for (const std::string& problem : problems) {
    fmt::print("{}\n", problem);
  }
  fmt::print("{} stored cases compared with the reference, {} differences\n", count,
             problems.size());
  return problems.empty() ? Exit::held : Exit::failed;
}

}  // namespace assay::cli
