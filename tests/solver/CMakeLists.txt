saddle_host_test(
  solver_host_test
  convergence_test.cpp
  edge_case_test.cpp
  failure_test.cpp
  general_operator_test.cpp
  isolation_test.cpp
  krylov_threads_test.cpp
  methods_test.cpp
  preconditioner_test.cpp
  symmetry_test.cpp
  threads_test.cpp)
saddle_cuda_test(solver_cuda_test solver.cu)
saddle_link_batched(solver_host_test solver_cuda_test)
