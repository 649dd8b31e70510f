#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/process/subject.hpp"

namespace assay::planted {

using namespace harness;
using harness::name_of;

/// Answers a case wrongly, with the help of the sound subject.
using Fault = std::function<Outcome(Subject&, const Case&)>;

/// Each kind has a score of its own.
enum class FaultKind : std::uint8_t {
  /// Planted in every op alike.
  generic,
  /// An error of a few roundings, in every element.
  small,
  /// It fires only for some sizes or features of a case.
  conditional,
  /// A mistake that people make.
  realistic,
};

/// In the order of FaultKind.
constexpr std::array<std::string_view, 4> kFaultKindNames = {"generic", "small", "conditional",
                                                             "realistic"};

inline std::string_view name_of(FaultKind kind) {
  return kFaultKindNames.at(static_cast<std::size_t>(kind));
}

/// One planted fault in one op.
struct PlantedFault {
  std::string op;
  std::string name;
  Fault fault;
  FaultKind kind = FaultKind::generic;
  /// If it affects one dtype alone, the cases of the others need not run.
  std::optional<DType> dtype;
};

/// The faults that follow from the op's signature.
std::vector<PlantedFault> generic_faults(const Signature& op);

/// Errors of a few roundings in every element: a scale, a truncating cast, TF32 operands.
std::vector<PlantedFault> small_faults(const Signature& op);

/// Faults that fire only at some sizes, or for some feature of a call, as those of vector loops,
/// tiles and fast paths do. Each spoils one element, in one dtype.
std::vector<PlantedFault> conditional_faults(const Signature& op);

/// Realistic faults of arithmetic: formulas that cancel, overflow or accumulate too coarsely.
std::vector<PlantedFault> naive_formulas();

/// Realistic faults of a training step that runs without the host.
std::vector<PlantedFault> step_faults();

/// Those two lists, and the faults of meaning.
const std::vector<PlantedFault>& realistic_faults();

/// Replaces each element by `map` of it.
void map_elements(Array& values, const std::function<double(double)>& map);

/// Visits the case's tensors, and the gradients that they come with.
void for_each_array(Case& test, const std::function<void(Array&)>& visit);

/// A fault that changes the case before the subject sees it.
Fault before(std::function<void(Case&)> change);

/// A fault that changes the outcome of a call that succeeded.
Fault after(std::function<void(const Case&, Outcome&)> change);

/// A fault that maps each element of the inputs of that dtype.
Fault map_inputs(DType dtype, double (*map)(double));

/// A fault that calls another op with the same arguments.
Fault mistaken_for(std::string other_op);

/// A fault that maps each element of the floating outputs whose names start with `prefix`.
Fault map_outputs(std::string prefix, std::function<double(const Case&, double)> map);

}  // namespace assay::planted
