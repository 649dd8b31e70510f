#include "property/draw/domain.hpp"

#include <cmath>
#include <utility>

namespace assay::property {

Domain Domain::strict() const {
  Domain domain = *this;
  domain.freedom = Freedom::strict;
  return domain;
}

Domain Domain::calm() const {
  Domain domain = *this;
  domain.freedom = Freedom::calm;
  return domain;
}

Domain Domain::kinks(std::vector<double> values) const {
  Domain domain = *this;
  domain.kink_values = std::move(values);
  return domain;
}

Domain Domain::usually(std::vector<double> values) const {
  Domain domain = *this;
  domain.usual_values = std::move(values);
  return domain;
}

bool Domain::contains(double value) const {
  if (!std::isfinite(value) || value < low || value > high) {
    return false;
  }
  return !(excludes_zero && value == 0) && !(integral && value != std::trunc(value));
}

Domain only(std::vector<double> values) {
  const double first = values.front();
  return between(first, first).calm().usually(std::move(values));
}

}  // namespace assay::property
