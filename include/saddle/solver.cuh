#pragma once

// All of <saddle/solver.hpp>, for the CUDA executor too.

#include <saddle/batched.cuh>
#include <saddle/direct.cuh>
#include <saddle/solver.hpp>
#include <saddle/solver/detail/krylov/cuda/project.cuh>
#include <saddle/sparse.cuh>
#include <saddle/vector.cuh>
