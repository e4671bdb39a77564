#pragma once

// All of <saddle/multigrid.hpp>, for the CUDA executor too.

#include <saddle/multigrid.hpp>
#include <saddle/solver.cuh>
