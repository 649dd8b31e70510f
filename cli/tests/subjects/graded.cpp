// The op library with one mistake of each severity, and with text that a terminal would obey.

#include <cstdio>
#include <cstdlib>
#include <string>

#include "next.hpp"

namespace {

constexpr const char* kEscapes =
    "\x1b[2J\x1b]0;title\a\xc2\x9b"
    "31m\r";

char* long_message() {
  static std::string text =
      std::string("first words ") + kEscapes + std::string(5'000'000, 'x') + " last words";
  return text.data();
}

char* scaled(char* error, AssayTensor* result, double factor) {
  if (error == nullptr) {
    AssayTensor right = *result;
    error = assay_mul_scalar(right, factor, result);
    assay_free_tensor(right);
  }
  return error;
}

}  // namespace

/// edge: NaN becomes 1.
char* assay_abs(AssayTensor t, AssayTensor* result) {
  AssayTensor right = nullptr;
  AssayTensor holes = nullptr;
  char* error = next(assay_abs, "assay_abs")(t, &right);
  error = error != nullptr ? error : assay_isnan(right, &holes);
  error = error != nullptr ? error : assay_masked_fill(right, holes, 1, result);
  assay_free_tensor(holes);
  assay_free_tensor(right);
  return error;
}

/// inexact: the last five bits of f32 are lost.
char* assay_atan(AssayTensor t, AssayTensor* result) {
  return scaled(next(assay_atan, "assay_atan")(t, result), result, 1 + 0x1p-18);
}

/// wrong, in an op for which libtorch has a recorded fault.
char* assay_sigmoid(AssayTensor t, AssayTensor* result) {
  return scaled(next(assay_sigmoid, "assay_sigmoid")(t, result), result, 0.5);
}

/// crash.
char* assay_trunc(AssayTensor t, AssayTensor* result) {
  if (assay_numel(t) == 0) {
    std::fputs(kEscapes, stderr);
    std::abort();
  }
  return next(assay_trunc, "assay_trunc")(t, result);
}

char* assay_neg(AssayTensor /*t*/, AssayTensor* /*result*/) { return long_message(); }

void assay_free_string(char* s) {
  if (s != long_message()) {
    next(assay_free_string, "assay_free_string")(s);
  }
}

const char* assay_build_info() {
  static const std::string kInfo =
      R"({"libtorch": "unknown", "cpu": "\u001b[2J)" + std::string(1'000'000, 'v') + R"("})";
  return kInfo.c_str();
}
