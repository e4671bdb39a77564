# A project that asks for saddle::mpi, from the folder SADDLE or else from an installation.
cmake_minimum_required(VERSION 3.25)
project(mpi_consumer LANGUAGES CXX)

if(SADDLE)
  set(SADDLE_WITH_MPI ON)
  add_subdirectory("${SADDLE}" saddle)
else()
  find_package(saddle REQUIRED)
  if(TARGET saddle::mpi OR DEFINED MPI_FOUND)
    message(FATAL_ERROR "saddle looked for MPI before it was asked to")
  endif()
  find_package(saddle REQUIRED COMPONENTS mpi)
  find_package(saddle REQUIRED COMPONENTS mpi)
endif()

add_executable(global_norm global_norm.cpp)
target_link_libraries(global_norm PRIVATE saddle::mpi)
# It compiles the planner, so only one of the two ways builds it.
if(NOT SADDLE)
  add_executable(assemble_ring assemble_ring.cpp)
  target_link_libraries(assemble_ring PRIVATE saddle::mpi)
endif()

if(WITH_PETSC)
  find_package(saddle REQUIRED COMPONENTS petsc)
  add_executable(petsc_norm petsc_norm.cpp)
  target_link_libraries(petsc_norm PRIVATE saddle::petsc)
endif()
