#include "attempts.hpp"

template qp::result qp::solve(const saddle::host_executor&, const problem&, const settings&);
