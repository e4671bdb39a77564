#pragma once

// All of <saddle/distributed.hpp>, for the CUDA executor too.

#include <saddle/core.cuh>
#include <saddle/distributed.hpp>
#include <saddle/distributed/detail/cuda/stream_bridge.cuh>
#include <saddle/solver.cuh>
#include <saddle/sparse.cuh>
#include <saddle/vector.cuh>
