#include <saddle/multigrid.cuh>

#include "convergence_test.cpp"
#include "cycle_test.cpp"
#include "failure_test.cpp"
#include "stream_test.cuh"
