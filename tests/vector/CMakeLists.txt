saddle_host_test(
  vector_host_test
  complex_test.cpp
  hiop_test.cpp
  large_test.cpp
  listed_test.cpp
  map_test.cpp
  movement_test.cpp
  number_test.cpp
  reduction_test.cpp
  scenario_test.cpp
  step_test.cpp
  threads_test.cpp)
saddle_cuda_test(vector_cuda_test vector.cu)

add_test(NAME vector_std_complex_refused
         COMMAND "${CMAKE_COMMAND}" "-DCXX=${CMAKE_CXX_COMPILER}" "-DSOURCE=${PROJECT_SOURCE_DIR}" -P
                 "${CMAKE_CURRENT_SOURCE_DIR}/std_complex_refused.cmake")
set_tests_properties(vector_std_complex_refused PROPERTIES LABELS "host;vector")

if(SADDLE_RUN_CUDA)
  add_test(NAME vector_cuda_repeats
           COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:vector_cuda_test>" -P
                   "${CMAKE_CURRENT_SOURCE_DIR}/repeats.cmake")
  set_tests_properties(vector_cuda_repeats PROPERTIES LABELS "cuda;vector")
endif()
