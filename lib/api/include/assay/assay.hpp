#pragma once

/// Assay's op library for C++. It needs no libtorch header.
///
///     const assay::Tensor x = assay::from_values({1.0F, 2.0F, 3.0F}).set_requires_grad(true);
///     (2 * x).tanh().sum().backward();
///     const std::vector<double> slopes = x.grad().to_vector<double>();
///
/// Every function of the C header is here under its own name, and as a method when it starts
/// with a tensor; destructors stand for those that release a handle. Failures throw assay::Error.
/// assay/library.hpp explains how to call a library that is loaded at run time.

#include <assay/functions.hpp>
#include <assay/gpu.hpp>
#include <assay/guards.hpp>
#include <assay/host.hpp>
#include <assay/library.hpp>
#include <assay/operators.hpp>
#include <assay/ranks.hpp>
#include <assay/tensor.hpp>
#include <assay/types.hpp>
