#include <saddle/direct.cuh>
#include <saddle/kkt.cuh>
#include <saddle/vector.cuh>

#include "attempts.hpp"

template qp::result qp::solve(const saddle::cuda_executor&, const problem&, const settings&);
