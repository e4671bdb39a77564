cmake_minimum_required(VERSION 3.25)
project(
  saddle
  VERSION 0.1.0
  DESCRIPTION "Sparse and batched linear algebra for GPU optimizers and simulators"
  LANGUAGES CXX)

option(SADDLE_BUILD_TESTS "Build the tests" OFF)
option(SADDLE_BUILD_EXAMPLES "Build the examples" OFF)
option(SADDLE_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(SADDLE_WITH_CUDSS "Find cuDSS and define saddle::cudss" OFF)
option(SADDLE_WITH_CUSPARSE "Find cuSPARSE and define saddle::cusparse" OFF)
option(SADDLE_WITH_MPI "Find MPI and define saddle::mpi" OFF)
option(SADDLE_WITH_MUMPS "Find sequential MUMPS and define saddle::mumps" OFF)
option(SADDLE_WITH_PETSC "Find PETSc and MPI, and define saddle::petsc" OFF)
option(SADDLE_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})

add_library(saddle_host INTERFACE)
add_library(saddle::host ALIAS saddle_host)
set_target_properties(saddle_host PROPERTIES EXPORT_NAME host)
target_include_directories(saddle_host INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(saddle_host INTERFACE cxx_std_20)

add_library(saddle INTERFACE)
add_library(saddle::saddle ALIAS saddle)
target_link_libraries(saddle INTERFACE saddle_host)

include(cmake/saddle-toolchain.cmake)
saddle_adapt_to_toolchain(saddle_host saddle)

foreach(component cudss cusparse mpi mumps petsc)
  include(cmake/saddle-${component}.cmake)
  string(TOUPPER SADDLE_WITH_${component} wanted)
  if(${wanted})
    cmake_language(CALL saddle_add_${component}_target GLOBAL)
    if(NOT TARGET saddle::${component})
      message(FATAL_ERROR "${saddle_${component}_absent}")
    endif()
  endif()
endforeach()

if(SADDLE_INSTALL)
  include(cmake/install.cmake)
endif()

if(SADDLE_BUILD_TESTS OR SADDLE_BUILD_EXAMPLES OR SADDLE_BUILD_BENCHMARKS)
  include(cmake/programs.cmake)
endif()
if(SADDLE_BUILD_TESTS OR SADDLE_BUILD_EXAMPLES)
  enable_testing()
  add_subdirectory(examples)
endif()
if(SADDLE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(SADDLE_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
