#pragma once

// The Krylov methods, their preconditioners and HyKKT, for the host executor.

#include <saddle/batched.hpp>
#include <saddle/kkt/hykkt.hpp>
#include <saddle/solver/bicgstab.hpp>
#include <saddle/solver/block_jacobi.hpp>
#include <saddle/solver/conjugate_gradients.hpp>
#include <saddle/solver/factor_preconditioner.hpp>
#include <saddle/solver/factorization.hpp>
#include <saddle/solver/gmres.hpp>
#include <saddle/solver/jacobi.hpp>
#include <saddle/solver/krylov_solver.hpp>
#include <saddle/solver/minres.hpp>
#include <saddle/solver/operators.hpp>
#include <saddle/solver/options.hpp>
#include <saddle/sparse.hpp>
#include <saddle/vector.hpp>
