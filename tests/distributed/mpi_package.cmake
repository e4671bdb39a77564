# Builds a consumer of saddle::mpi in each of the two ways, and runs it on two ranks.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/../package/script_support.cmake")

set(ENV{CXX} "${CXX}")
set(ENV{CMAKE_GENERATOR} "${GENERATOR}")
set(configure "${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}/mpi_consumer")
set(without_mpi -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON)

run("${CMAKE_COMMAND}" -S "${SOURCE}" -B saddle ${without_mpi})
run("${CMAKE_COMMAND}" --install saddle --prefix installed)

foreach(way "-DCMAKE_PREFIX_PATH=${scratch}/installed" "-DSADDLE=${SOURCE}")
  file(REMOVE_RECURSE "${scratch}/build")
  attempt(${configure} -B build "${way}" ${without_mpi})
  expect_match("${status} ${errors}" "^1 .*saddle::mpi needs MPI")

  run(${configure} -B build "${way}" -DCMAKE_DISABLE_FIND_PACKAGE_MPI=OFF "-DMPI_CXX_COMPILER=${MPICXX}")
  run("${CMAKE_COMMAND}" --build build)
  run("${MPIEXEC}" -n 2 build/global_norm)
  expect_match("${output}" "^7\n7\n$")
  if(way MATCHES "PREFIX_PATH")
    run("${MPIEXEC}" -n 2 build/assemble_ring)
    expect_match("${output}" "^2\n2\n$")
  endif()
endforeach()

if(PETSC)
  file(REMOVE_RECURSE "${scratch}/build")
  run(${configure} -B build "-DCMAKE_PREFIX_PATH=${scratch}/installed" "-DMPI_CXX_COMPILER=${MPICXX}"
      -DWITH_PETSC=ON)
  run("${CMAKE_COMMAND}" --build build --target petsc_norm)
  run("${MPIEXEC}" -n 2 build/petsc_norm)
  expect_match("${output}" "^7\n7\n$")
endif()

file(REMOVE_RECURSE "${scratch}")
