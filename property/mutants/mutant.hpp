#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/subject.hpp"

namespace assay::mutants {

using namespace harness;

/// Answers a case wrongly, with the help of the sound subject.
using Fault = std::function<Outcome(Subject&, const Case&)>;

/// One planted fault in one op.
struct Mutant {
  std::string op;
  std::string name;
  Fault fault;
  /// A mistake that people make, as opposed to one that is planted in every op alike.
  bool realistic = false;
};

/// The faults that follow from the op's signature.
std::vector<Mutant> generic_mutants(const Signature& op);

const std::vector<Mutant>& realistic_mutants();

/// Replaces each element by `map` of it.
void map_elements(Array& values, const std::function<double(double)>& map);

/// A fault that changes the case before the subject sees it.
Fault before(std::function<void(Case&)> change);

/// A fault that changes the outcome of a call that succeeded.
Fault after(std::function<void(const Case&, Outcome&)> change);

/// A fault that calls another op with the same arguments.
Fault mistaken_for(std::string other_op);

/// A fault that maps each element of the floating outputs whose names start with `prefix`.
Fault map_outputs(std::string prefix, std::function<double(const Case&, double)> map);

}  // namespace assay::mutants
