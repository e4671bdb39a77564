# HyKKT and factors as preconditioners are tested here, where their solver is compiled anyway.
saddle_host_test(direct_host_test batch_lu_test.cpp batch_schedule_test.cpp batch_symmetric_test.cpp
                 failure_test.cpp fronts_host_test.cpp inertia_test.cpp
                 lu_failure_test.cpp lu_solve_test.cpp matching_test.cpp
                 lu_fronts_test.cpp
                 options_test.cpp ordering_test.cpp solve_test.cpp ../kkt/hykkt_test.cpp
                 ../solver/factorization_test.cpp)
saddle_cuda_test(direct_cuda_test direct.cu)
