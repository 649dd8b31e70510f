// The lint precompiles these for clang-tidy, which otherwise spends most of its time parsing them.
// The build still catches a file that forgets to include one.
#pragma once

#if __has_include(<ATen/ATen.h>)
#include <ATen/ATen.h>
#else
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <span>
#include <variant>
#endif

// Linking GoogleTest defines this.
#ifdef GTEST_HAS_PTHREAD
#include <gmock/gmock.h>
#endif
