#pragma once

// Vectors, matrices and solvers across MPI ranks, for the host executor. It needs `saddle::mpi`.

#include <saddle/distributed/assembly_plan.hpp>
#include <saddle/distributed/block_jacobi.hpp>
#include <saddle/distributed/communicator.hpp>
#include <saddle/distributed/fail_together.hpp>
#include <saddle/distributed/fixing_plan.hpp>
#include <saddle/distributed/jacobi.hpp>
#include <saddle/distributed/krylov.hpp>
#include <saddle/distributed/matrix.hpp>
#include <saddle/distributed/multigrid.hpp>
#include <saddle/distributed/reductions.hpp>
#include <saddle/distributed/slice.hpp>
#include <saddle/distributed/spmv.hpp>
#include <saddle/distributed/vector_assembly_plan.hpp>
#include <saddle/sparse.hpp>
