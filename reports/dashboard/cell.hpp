#pragma once

#include <algorithm>
#include <ranges>
#include <set>

#include "reports/dashboard/rounded.hpp"
#include "reports/store/stored_run.hpp"

namespace assay::reports::dashboard {

/// A result that was not run at all may not say how many cases that cost.
inline std::int64_t not_run_in(const StoredResult& result) {
  return std::max<std::int64_t>(result.not_run, was_run(result.status) ? 0 : 1);
}

/// For the matrix: all checks of one op in one dtype, direction and pass.
class Cell {
  using Json = harness::Json;
  using Status = harness::Status;

 public:
  /// The result must outlive the cell.
  void add(const StoredResult& result) {
    status_ = std::max(status_, result.status);
    comparisons_ += result.cases;
    not_run_ += not_run_in(result);
    if (was_run(result.status) && result.worst_ratio > ratio_) {
      ratio_ = result.worst_ratio;
      worst_check_ = result.check;
    }
    if (const auto ulp = result.measured.find("ordinary_ulp");
        ulp != result.measured.end() && was_run(result.status)) {
      ulp_ = std::max(ulp_.value_or(0), ulp->second);
    }
    for (const StoredFailure& failure : result.failures) {
      remark(result, failure.status, failure.cause);
    }
    for (const std::string& finding : result.known) {
      remark(result, Status::known, finding);
    }
    if (not_run_in(result) > 0) {
      remark(result, was_run(result.status) ? Status::skip : result.status, result.reason);
    } else if (result.unfinished) {
      ++not_run_;
      remark(result, Status::skip, "the run ended before this check did");
    }
  }

  /// page/cells.js names the items.
  [[nodiscard]] Json row(std::string_view pass, std::string_view dtype,
                         std::string_view direction) const {
    Json remarks = Json::array();
    for (const auto& [said, checks] : remarks_ | std::views::reverse) {
      remarks.push_back(
          {{"status", name_of(said.first)}, {"text", said.second}, {"checks", checks}});
    }
    return Json::array({pass, dtype, direction, name_of(status_),
                        ratio_ ? Json(rounded(*ratio_)) : Json(), worst_check_, comparisons_,
                        not_run_, std::move(remarks),
                        ulp_ ? harness::real_to_json(rounded(*ulp_)) : Json()});
  }

 private:
  void remark(const StoredResult& result, Status status, std::string_view text) {
    remarks_[{status, text}].insert(result.check);
  }

  Status status_ = Status::skip;
  std::int64_t comparisons_ = 0;
  std::int64_t not_run_ = 0;
  std::optional<double> ratio_;
  std::optional<double> ulp_;
  std::string_view worst_check_;
  std::map<std::pair<Status, std::string_view>, std::set<std::string>> remarks_;
};

}  // namespace assay::reports::dashboard
