#include <saddle/solver.cuh>

#include "convergence_test.cpp"
#include "edge_case_test.cpp"
#include "failure_test.cpp"
#include "general_operator_test.cpp"
#include "isolation_test.cpp"
#include "krylov_stream_test.cuh"
#include "methods_test.cpp"
#include "preconditioner_test.cpp"
#include "stream_test.cuh"
#include "symmetry_test.cpp"
