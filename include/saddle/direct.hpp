#pragma once

// Sparse Cholesky, LDL^T and LU, for the host executor.

#include <saddle/direct/options.hpp>
#include <saddle/direct/results.hpp>
#include <saddle/direct/solver_batch.hpp>
#include <saddle/direct/sparse_cholesky.hpp>
#include <saddle/direct/sparse_ldlt.hpp>
#include <saddle/direct/sparse_lu.hpp>
