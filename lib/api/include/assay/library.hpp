#pragma once

/// Chooses the library that the C++ header calls.
///
/// By default that is the one linked into the program. A file that defines ASSAY_DYNAMIC_API
/// before including the header calls the table given to `install_api` instead, and links nothing.
/// Each mode has its own inline namespace, so one program may hold files of both kinds.

#include <assay/api.hpp>
#include <assay/linked_api.hpp>

#ifdef ASSAY_DYNAMIC_API
#define ASSAY_API_MODE dynamic_api

namespace assay::inline dynamic_api {
namespace detail {

inline constinit Api installed_api;

template <auto Member>
auto lookup() {
  return installed_api.*Member;
}

}  // namespace detail

/// Sends later calls to `api`, and returns the table that it replaces. No other thread may be in
/// a call. A handle is always released by the library that made it, which must stay loaded.
inline Api install_api(const Api& api) {
  const Api previous = detail::installed_api;
  detail::installed_api = api;
  return previous;
}

}  // namespace assay::inline dynamic_api

#else
#define ASSAY_API_MODE static_api

namespace assay::inline static_api::detail {

inline constexpr Api kLinkedApi = linked_api();

template <auto Member>
consteval auto lookup() {
  return kLinkedApi.*Member;
}

}  // namespace assay::inline static_api::detail

#endif
