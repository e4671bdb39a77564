#pragma once

// All of <saddle/direct.hpp>, for the CUDA executor too.

#include <saddle/core.cuh>
#include <saddle/detail/fold/cuda/fold.cuh>
#include <saddle/detail/scan/cuda/scan.cuh>
#include <saddle/direct.hpp>
#include <saddle/direct/detail/batch/cuda/backend.cuh>
#include <saddle/direct/detail/numeric/cuda/backend.cuh>
#include <saddle/direct/detail/numeric/cuda/lu_backend.cuh>
#include <saddle/sparse/detail/shared/planned_pattern.cuh>
