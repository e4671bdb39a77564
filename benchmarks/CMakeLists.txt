include(FetchContent)
set(BENCHMARK_ENABLE_INSTALL OFF)
set(BENCHMARK_ENABLE_TESTING OFF)
set(BENCHMARK_ENABLE_WERROR OFF)
FetchContent_Declare(
  benchmark
  URL https://github.com/google/benchmark/archive/refs/tags/v1.8.3.tar.gz
  URL_HASH SHA256=6bc180a57d23d4d9515519f92b0c83d61b05b5bab188961f36ac7b06b0d9e9ce
  SYSTEM
  FIND_PACKAGE_ARGS 1.7)
FetchContent_MakeAvailable(benchmark)

# A benchmark may bring its own main function, which then wins over the library's.
add_library(saddle_benchmark_support INTERFACE)
target_include_directories(saddle_benchmark_support INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}"
                                                              "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(saddle_benchmark_support INTERFACE benchmark::benchmark_main
                                                         benchmark::benchmark ${CMAKE_DL_LIBS})

function(saddle_host_benchmark name)
  saddle_host_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE saddle_benchmark_support)
  target_compile_options(${name} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3> -march=native)
endfunction()

function(saddle_cuda_benchmark name)
  if(SADDLE_BUILD_CUDA)
    saddle_cuda_program(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE saddle_benchmark_support)
  endif()
endfunction()

find_package(Eigen3 3.4 QUIET NO_MODULE)
if(NOT TARGET Eigen3::Eigen)
  message(STATUS "Eigen was not found, so the sparse host benchmarks have no peer")
endif()

function(saddle_eigen_benchmark name)
  saddle_host_benchmark(${name} ${ARGN})
  if(TARGET Eigen3::Eigen)
    target_link_libraries(${name} PRIVATE Eigen3::Eigen)
    target_compile_definitions(${name} PRIVATE SADDLE_WITH_EIGEN)
  endif()
endfunction()

saddle_add_petsc_target()

# A benchmark that includes support/petsc.hpp. It is built only where PETSc is found.
function(saddle_petsc_benchmark name)
  if(TARGET saddle::petsc)
    saddle_host_benchmark(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE saddle::petsc)
  else()
    message(STATUS "PETSc was not found, so ${name} is not built")
  endif()
endfunction()

function(saddle_cusparse_benchmark name)
  saddle_cuda_benchmark(${name} ${ARGN})
  if(TARGET ${name})
    target_link_libraries(${name} PRIVATE CUDA::cusparse)
  endif()
endfunction()

add_subdirectory(core)
add_subdirectory(vector)
add_subdirectory(sparse)
add_subdirectory(batched)
add_subdirectory(direct)
add_subdirectory(elasticity)
add_subdirectory(multigrid)
add_subdirectory(solver)
add_subdirectory(kkt)
add_subdirectory(io)
add_subdirectory(distributed)
add_subdirectory(interop)
add_subdirectory(nlp)
