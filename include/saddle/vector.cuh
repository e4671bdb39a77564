#pragma once

// Everything in <saddle/vector.hpp>, on the CUDA executor too.

#include <saddle/core.cuh>
#include <saddle/vector.hpp>
#include <saddle/vector/detail/cuda/listed.cuh>
#include <saddle/vector/detail/cuda/map_kernel.cuh>
#include <saddle/vector/detail/cuda/move_kernels.cuh>
#include <saddle/vector/detail/cuda/ordered_update.cuh>
#include <saddle/vector/detail/cuda/pass_kernels.cuh>
#include <saddle/vector/detail/cuda/scenario_pass.cuh>
