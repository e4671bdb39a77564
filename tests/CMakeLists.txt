include(FetchContent)
set(BUILD_GMOCK OFF)
set(INSTALL_GTEST OFF)
FetchContent_Declare(
  googletest
  URL https://github.com/google/googletest/archive/refs/tags/v1.15.2.tar.gz
  URL_HASH SHA256=7b42b4d6ed48810c5362c265a17faebe90dc2373c885e5216439d37927f02926
  SYSTEM
  FIND_PACKAGE_ARGS 1.12 NAMES GTest)
FetchContent_MakeAvailable(googletest)

add_library(saddle_test_main OBJECT main.cpp)
target_compile_features(saddle_test_main PUBLIC cxx_std_20)
target_include_directories(saddle_test_main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(saddle_test_main PUBLIC GTest::gtest)

set(skip_logs "${PROJECT_BINARY_DIR}/skipped")
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/CTestCustom.cmake" @ONLY CONTENT [[
set(CTEST_CUSTOM_PRE_TEST "\"@CMAKE_COMMAND@\" -E rm -rf \"@skip_logs@\""
                          "\"@CMAKE_COMMAND@\" -E make_directory \"@skip_logs@\"")
set(CTEST_CUSTOM_POST_TEST "\"@CMAKE_COMMAND@\" -D \"FOLDER=@skip_logs@\" \
-P \"@PROJECT_SOURCE_DIR@/cmake/report-skips.cmake\"")
]])

# A program is one CTest test, since starting CUDA takes longer than most cases do. Its labels are
# its executor and its module.
function(saddle_register_test name executor)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME module)
  target_link_libraries(${name} PRIVATE saddle_test_main)
  if(module MATCHES "^(sparse|direct|kkt|solver|multigrid|io|interop)$")
    saddle_link_planner(${name} ${executor} narrow wide)
  endif()
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(
    ${name} PROPERTIES LABELS "${executor};${module}" SKIP_RETURN_CODE 77
                       ENVIRONMENT "SADDLE_TEST_SKIP_LOG=${skip_logs}/${name}.tsv")
  # The longest start first, so that no core is idle at the end.
  if(executor STREQUAL "cuda" AND module MATCHES "^(batched|sparse|kkt)$")
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
endfunction()

# Stands in for a test program that needs a library which was not found.
function(saddle_absent_test name reason)
  add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -DCASE=${name} "-DREASON=${reason}" -P
                                "${PROJECT_SOURCE_DIR}/tests/absent.cmake")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped"
                                          ENVIRONMENT "SADDLE_TEST_SKIP_LOG=${skip_logs}/${name}.tsv")
endfunction()

function(saddle_host_test name)
  saddle_host_program(${name} ${ARGN})
  saddle_register_test(${name} host)
  # Most of the time that a file takes to compile goes on templates that they all share.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

function(saddle_cuda_test name)
  if(SADDLE_RUN_CUDA)
    saddle_cuda_program(${name} ${ARGN})
    saddle_register_test(${name} cuda)
  endif()
endfunction()

# One program drives an example from outside, and a filter chooses the executor.
function(saddle_example_test example)
  saddle_host_program(${example}_test ${example}_test.cpp)
  target_link_libraries(${example}_test PRIVATE saddle_test_main)
  add_dependencies(${example}_test saddle_${example})
  string(TOUPPER SADDLE_${example} variable)
  set(executors host)
  if(SADDLE_RUN_CUDA)
    list(APPEND executors cuda)
  endif()
  foreach(executor IN LISTS executors)
    set(name ${example}_${executor}_test)
    add_test(NAME ${name} COMMAND ${example}_test --gtest_brief=1 "--gtest_filter=${executor}/*")
    # The problems are too small for threads, which would only compete with the other tests.
    set(environment "${variable}=$<TARGET_FILE:saddle_${example}>" OMP_NUM_THREADS=1
                    OPENBLAS_NUM_THREADS=1 "SADDLE_TEST_SKIP_LOG=${skip_logs}/${name}.tsv")
    set_tests_properties(${name} PROPERTIES LABELS "${executor};${example}" SKIP_RETURN_CODE 77
                                            ENVIRONMENT "${environment}")
  endforeach()
endfunction()

# The batched kernels, for every test that includes support/compiled_batched.hpp. The methods share
# many of theirs, so there is a file for each scalar and not for each method.
add_library(batched_host_kernels STATIC EXCLUDE_FROM_ALL batched/kernels_double.cpp
                                                         batched/kernels_float.cpp)
target_include_directories(batched_host_kernels PRIVATE .)
target_link_libraries(batched_host_kernels PRIVATE saddle::host)
target_compile_options(batched_host_kernels PRIVATE -Wall -Wextra -Wpedantic)
if(SADDLE_RUN_CUDA)
  add_library(batched_cuda_kernels STATIC EXCLUDE_FROM_ALL batched/kernels_double.cu
                                                           batched/kernels_float.cu)
  target_include_directories(batched_cuda_kernels PRIVATE .)
  target_link_libraries(batched_cuda_kernels PRIVATE saddle::saddle)
  saddle_cuda_options(batched_cuda_kernels)
endif()

function(saddle_link_batched host_test cuda_test)
  target_link_libraries(${host_test} PRIVATE batched_host_kernels)
  if(TARGET ${cuda_test})
    target_link_libraries(${cuda_test} PRIVATE batched_cuda_kernels)
  endif()
endfunction()

if(NOT SADDLE_BUILD_CUDA)
  saddle_absent_test(cuda_tests "no CUDA toolkit, or SADDLE_BUILD_CUDA is off: no CUDA test is built")
elseif(NOT SADDLE_RUN_CUDA)
  saddle_absent_test(cuda_tests "no CUDA device: the kernels are compiled, but no CUDA test is built")
  saddle_cuda_program(every_kernel portability/kernels.cu)
endif()

add_subdirectory(core)
add_subdirectory(vector)
add_subdirectory(sparse)
add_subdirectory(kkt)
add_subdirectory(batched)
add_subdirectory(direct)
add_subdirectory(solver)
add_subdirectory(multigrid)
add_subdirectory(io)
add_subdirectory(distributed)
add_subdirectory(interop)
add_subdirectory(qp)
add_subdirectory(nlp)
add_subdirectory(ipopt)
add_subdirectory(elasticity)
add_subdirectory(power_flow)
add_subdirectory(package)
add_subdirectory(docs)

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_Interpreter_FOUND AND UNIX)
  add_test(NAME benchmark_report COMMAND Python3::Interpreter -B -m unittest report.test_report
                                         report.test_direct report.test_stages qp.test_compare
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/benchmarks")
  set_tests_properties(benchmark_report PROPERTIES LABELS benchmarks)
endif()
