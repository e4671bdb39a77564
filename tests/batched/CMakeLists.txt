saddle_host_test(batched_host_test calls.cpp arguments_test.cpp hard_systems_test.cpp
                 host_threads_test.cpp in_thread_test.cpp known_answers_test.cpp pivot_test.cpp
                 solve_test.cpp)
saddle_cuda_test(batched_cuda_test solvers.cu lane_group_solver.cu calls_cholesky.cu calls_ldlt.cu calls_lu.cu
                 calls_unpivoted_ldlt.cu calls_unpivoted_lu.cu)

saddle_host_test(batched_gemm_host_test gemm_test.cpp)
saddle_cuda_test(batched_gemm_cuda_test gemm_cuda_test.cu)

saddle_host_test(batched_wide_host_test wide_vectors_test.cpp)
target_compile_options(batched_wide_host_test PRIVATE -O2 -march=native)
