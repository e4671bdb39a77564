#include <saddle/direct.cuh>
#include <saddle/sparse.cuh>
#include <saddle/vector.cuh>

#include "batch_lu_test.cpp"
#include "batch_stream_test.cuh"
#include "batch_symmetric_test.cpp"
#include "failure_test.cpp"
#include "fronts_cuda_test.cu"
#include "inertia_test.cpp"
#include "kkt/hykkt_test.cpp"
#include "lu_failure_test.cpp"
#include "lu_fronts_test.cpp"
#include "lu_solve_test.cpp"
#include "options_test.cpp"
#include "solve_test.cpp"
#include "solver/factorization_test.cpp"
#include "stream_test.cuh"
