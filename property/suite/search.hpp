#pragma once

#include <functional>
#include <optional>
#include <string>

#include "property/suite/schedule.hpp"

namespace assay::property {

/// What came of holding a draft to a property.
struct Trial {
  /// The case that shows the verdicts when it is replayed.
  Case test;
  Verdicts verdicts;
  /// Why the draft is no valid call. There are no verdicts then.
  std::optional<std::string> rejected;
};

/// A failure that will be recorded needs thorough bounds. For a step of shrinking, quick ones do.
using Property = std::function<Trial(const Draft&, Effort)>;

/// Holds the ticket's draft to the property and records the verdicts. The first failure of each
/// cause is shrunk, without leaving that cause or straying into a known finding. Returns
/// the draft's own verdicts.
Verdicts search(Session& session, const Ticket& ticket, const Property& property);

}  // namespace assay::property
