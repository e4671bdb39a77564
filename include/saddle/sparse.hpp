#pragma once

// Sparse matrices on the host: containers, assembly from triplets, products and scaling.

#include <saddle/core.hpp>
#include <saddle/core/index.hpp>
#include <saddle/sparse/assemble.hpp>
#include <saddle/sparse/assembly_plan.hpp>
#include <saddle/sparse/block_assembly_plan.hpp>
#include <saddle/sparse/block_convert.hpp>
#include <saddle/sparse/block_csr.hpp>
#include <saddle/sparse/block_extent.hpp>
#include <saddle/sparse/block_spmv.hpp>
#include <saddle/sparse/block_transpose.hpp>
#include <saddle/sparse/convert.hpp>
#include <saddle/sparse/coo.hpp>
#include <saddle/sparse/csc.hpp>
#include <saddle/sparse/csr.hpp>
#include <saddle/sparse/csr_batch.hpp>
#include <saddle/sparse/dense.hpp>
#include <saddle/sparse/diagonal.hpp>
#include <saddle/sparse/element_plan.hpp>
#include <saddle/sparse/fixing_plan.hpp>
#include <saddle/sparse/inspect.hpp>
#include <saddle/sparse/options.hpp>
#include <saddle/sparse/product.hpp>
#include <saddle/sparse/product_plan.hpp>
#include <saddle/sparse/product_size.hpp>
#include <saddle/sparse/rearrange.hpp>
#include <saddle/sparse/scaling.hpp>
#include <saddle/sparse/shape.hpp>
#include <saddle/sparse/spmv.hpp>
#include <saddle/sparse/spmv_plan.hpp>
#include <saddle/sparse/sum_plan.hpp>
#include <saddle/sparse/validate.hpp>
#include <saddle/sparse/vector_assembly_plan.hpp>
