saddle_add_mpi_target()
if(NOT TARGET saddle::mpi)
  message(STATUS "MPI was not found, so the benchmarks across ranks are not built")
  return()
endif()

saddle_host_benchmark(distributed_counts_benchmark counts_host.cpp traffic.cpp
                      ../direct/heap_peak.cpp)
target_link_libraries(distributed_counts_benchmark PRIVATE saddle::mpi)

saddle_host_benchmark(distributed_one_rank_benchmark one_rank_host.cpp)
target_link_libraries(distributed_one_rank_benchmark PRIVATE saddle::mpi)

saddle_host_benchmark(distributed_multigrid_benchmark multigrid_host.cpp saddle_sides.cpp)
target_link_libraries(distributed_multigrid_benchmark PRIVATE saddle::mpi)

saddle_petsc_benchmark(distributed_petsc_benchmark petsc_host.cpp petsc_peer.cpp saddle_sides.cpp)
