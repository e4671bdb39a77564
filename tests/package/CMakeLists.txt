function(saddle_script_test case script)
  add_test(NAME package_${case} COMMAND "${CMAKE_COMMAND}" -DCASE=${case} ${ARGN} -P
                                        "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
  set_tests_properties(
    package_${case} PROPERTIES LABELS package ENVIRONMENT
                               "SADDLE_TEST_SKIP_LOG=${skip_logs}/package_${case}.tsv")
endfunction()

set(cases find_package add_subdirectory fetch_content plain_compiler demo_without_cuda)
if(TARGET OpenMP::OpenMP_CXX)
  list(APPEND cases mixed_flags)
endif()
set(toolchain "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DGENERATOR=${CMAKE_GENERATOR}"
              "-DCXX=${CMAKE_CXX_COMPILER}" "-DOPENMP=$<TARGET_EXISTS:OpenMP::OpenMP_CXX>")
set(executors host)
set(nvcc "-DNVCC=${CMAKE_CUDA_COMPILER}" "-DCUDA_LIBRARIES=${CUDAToolkit_LIBRARY_DIR}")
if(SADDLE_BUILD_CUDA)
  saddle_script_test(unusable_gpu consume.cmake ${toolchain} ${nvcc})
endif()
if(SADDLE_RUN_CUDA)
  list(APPEND cases plain_nvcc)
  list(APPEND toolchain ${nvcc})
  list(APPEND executors cuda)
endif()

foreach(case IN LISTS cases)
  saddle_script_test(${case} consume.cmake ${toolchain})
endforeach()
if(SADDLE_RUN_CUDA)
  set_tests_properties(package_plain_nvcc PROPERTIES COST 50)
endif()
saddle_script_test(includes structure.cmake)
saddle_script_test(mistakes mistakes.cmake ${toolchain})
saddle_script_test(requests requests.cmake ${toolchain})

foreach(executor IN LISTS executors)
  saddle_script_test(assemble_on_${executor} assemble.cmake -DEXECUTOR=${executor}
                     "-DPROGRAM=$<TARGET_FILE:saddle_assemble>")
  saddle_script_test(heat_on_${executor} heat.cmake -DEXECUTOR=${executor}
                     "-DPROGRAM=$<TARGET_FILE:saddle_heat>")
endforeach()

# On a 2 x 2 grid, each of the two directions couples 7 pairs of nodes, so a block has 49 entries,
# 29 in its lower triangle. The KKT matrix has two such triangles, two blocks and 9 more.
add_test(NAME package_demo COMMAND saddle_demo 2)
set_tests_properties(
  package_demo
  PROPERTIES LABELS package
             PASS_REGULAR_EXPRESSION
             "^Running on the (GPU|host) .*9 x 9, 49 entries. K.0,0. = 2.000, then 16.000\n\
.*27 x 27, 165 entries. KKT.0,0. = 10.028, then 10.528\n\
.*18 positive and 9 negative eigenvalues\n  relative residual [0-9].[0-9]e(-1[3-9]|.00)\n$")

# It checks itself: it fails unless every cell conserves its mass.
add_test(NAME package_kinetics COMMAND saddle_kinetics)
set_tests_properties(package_kinetics PROPERTIES LABELS package)
