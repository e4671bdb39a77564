#pragma once

// The peers on the host. Each has a source of its own, which is built if its library is found.

#include <vector>

#include "direct/contender.hpp"

namespace saddle::bench {

/// Cholesky, supernodal and simplicial, under AMD and METIS.
std::vector<route> cholmod_routes();
/// Simplicial Cholesky under AMD, and under METIS if that is found too.
std::vector<route> eigen_routes();
/// LDL^T at threshold 0.01, under AMF and PORD.
std::vector<route> mumps_routes();

}  // namespace saddle::bench
