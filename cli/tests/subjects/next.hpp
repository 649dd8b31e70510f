#pragma once

#include <assay/assay.h>
#include <dlfcn.h>

/// The op library's own version of a function that a test subject replaces.
template <class Function>
Function* next(Function& /*replacement*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}
