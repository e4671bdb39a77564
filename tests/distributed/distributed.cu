#include <saddle/distributed.cuh>

#include "assembly_test.cpp"
#include "environment.cpp"
#include "exchange_test.cpp"
#include "failure_test.cpp"
#include "fixing_test.cpp"
#include "krylov_failure_test.cpp"
#include "krylov_test.cpp"
#include "multigrid_test.cpp"
#include "product_test.cpp"
#include "reductions_test.cpp"
#include "stream_test.cuh"

// Last, since PETSc's header makes macros of MPI's calls.
#ifdef SADDLE_HAS_PETSC
#include "petsc_test.cpp"
#endif
