# These tests reach an executor only through a `solver_runner`, so one build serves both.
add_library(batched_cases OBJECT failure_test.cpp hard_systems_test.cpp known_answers_test.cpp
                                 pivot_test.cpp solve_test.cpp)
target_include_directories(batched_cases PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(batched_cases PRIVATE saddle::host GTest::gtest)
target_compile_options(batched_cases PRIVATE -Wall -Wextra -Wpedantic)
set_target_properties(batched_cases PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

saddle_host_test(
  batched_host_test
  arguments_test.cpp
  complex_test.cpp
  counts_test.cpp
  executor_runner.cpp
  gemm_test.cpp
  host_threads_test.cpp
  in_thread_test.cpp
  large_orders_test.cpp
  mixed_arguments_test.cpp
  mixed_guarantees_test.cpp
  mixed_test.cpp
  pick_test.cpp)
target_link_libraries(batched_host_test PRIVATE batched_cases)

saddle_host_test(batched_wide_host_test wide_vectors_test.cpp)
target_compile_options(batched_wide_host_test PRIVATE -O2 -march=native)

saddle_cuda_test(batched_cuda_test batched.cu)
if(TARGET batched_cuda_test)
  target_link_libraries(batched_cuda_test PRIVATE batched_cases)
endif()
saddle_link_batched(batched_host_test batched_cuda_test)

add_test(NAME batched_complex_ldlt_refused
         COMMAND "${CMAKE_COMMAND}" "-DCXX=${CMAKE_CXX_COMPILER}" "-DSOURCE=${PROJECT_SOURCE_DIR}" -P
                 "${CMAKE_CURRENT_SOURCE_DIR}/complex_ldlt_refused.cmake")
set_tests_properties(batched_complex_ldlt_refused PROPERTIES LABELS "host;batched")
