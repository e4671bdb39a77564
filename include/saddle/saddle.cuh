#pragma once

// Every module but interop, with its CUDA backend. One module's own header compiles sooner.

#include <saddle/batched.cuh>
#include <saddle/core.cuh>
#include <saddle/direct.cuh>
#include <saddle/kkt.cuh>
#include <saddle/multigrid.cuh>
#include <saddle/saddle.hpp>
#include <saddle/solver.cuh>
#include <saddle/sparse.cuh>
#include <saddle/vector.cuh>
