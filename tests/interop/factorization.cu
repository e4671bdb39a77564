#include <saddle/solver.cuh>
#ifdef SADDLE_HAS_CUDSS
#include <saddle/interop/cudss.cuh>

#include "interop/cudss_stand_in.cuh"
#include "support/streams.cuh"
#endif

#include "factorization_test.cpp"
#include "hykkt_on_mumps_test.cpp"
#include "mumps_test.cpp"
