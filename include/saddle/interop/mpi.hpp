#pragma once

// Reductions of vectors across MPI ranks, with none of the matrices of <saddle/distributed.hpp>.

#include <saddle/distributed/reductions.hpp>
#include <saddle/distributed/slice.hpp>
