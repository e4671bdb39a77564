#pragma once

// Everything in <saddle/sparse.hpp>, for the CUDA executor too.

#include <saddle/core.cuh>
#include <saddle/detail/fold/cuda/fold.cuh>
#include <saddle/detail/fold/cuda/row_sums.cuh>
#include <saddle/detail/fold/cuda/staging.cuh>
#include <saddle/detail/group/backend.cuh>
#include <saddle/sparse.hpp>
#include <saddle/sparse/detail/blocks/cuda/group_pairs.cuh>
#include <saddle/sparse/detail/row_product/cuda/pattern.cuh>
#include <saddle/sparse/detail/row_product/cuda/values.cuh>
#include <saddle/sparse/detail/shared/blocks/cuda/block_row_sums.cuh>
#include <saddle/sparse/detail/shared/planned_pattern.cuh>
