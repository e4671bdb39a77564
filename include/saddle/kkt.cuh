#pragma once

// First, so that a compiler other than nvcc gets its message.
#include <saddle/core.cuh>

#include <saddle/batched/gemm.cuh>
#include <saddle/kkt.hpp>
#include <saddle/sparse.cuh>
