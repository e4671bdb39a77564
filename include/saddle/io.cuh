#pragma once

// Reading and writing matrices in files, with either executor, and reading optimization models.

#include <saddle/core.cuh>
#include <saddle/io.hpp>
#include <saddle/sparse/detail/shared/planned_pattern.cuh>
