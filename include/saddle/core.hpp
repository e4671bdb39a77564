#pragma once

// Executors, memory, views, errors, `for_each` and `reduce`, for a plain C++ compiler.

#include <saddle/core/array_view.hpp>
#include <saddle/core/block_shape.hpp>
#include <saddle/core/buffer.hpp>
#include <saddle/core/coefficient.hpp>
#include <saddle/core/combine.hpp>
#include <saddle/core/config.hpp>
#include <saddle/core/error.hpp>
#include <saddle/core/executor.hpp>
#include <saddle/core/for_each.hpp>
#include <saddle/core/for_each_block.hpp>
#include <saddle/core/host_executor.hpp>
#include <saddle/core/index.hpp>
#include <saddle/core/index_range.hpp>
#include <saddle/core/mapping.hpp>
#include <saddle/core/memory_resource.hpp>
#include <saddle/core/memory_space.hpp>
#include <saddle/core/reduce.hpp>
#include <saddle/core/scalar.hpp>
#include <saddle/core/scenarios.hpp>
#include <saddle/core/symmetric.hpp>
