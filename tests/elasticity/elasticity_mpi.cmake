# Runs saddle_elasticity_mpi with the EXECUTOR, beside saddle_elasticity.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/../package/script_support.cmake")

set(ENV{OMP_NUM_THREADS} 1)

# Sets `tip` to the deflection in nanometres, and `iterations`.
function(solve)
  run(${ARGN})
  expect_match("${output}" "status: converged\n")
  string(REGEX MATCHALL "\ntip deflection in mm: [0-9.]+" tips "${output}")
  expect_match("${tips}" "^\ntip deflection in mm: 0\\.[0-9]+$") # once, however many ranks
  string(REGEX REPLACE ".*: 0\\.0*" "" tip "${tips}")
  string(REGEX MATCH "\niterations: ([0-9]+)" line "${output}")
  set(iterations ${CMAKE_MATCH_1})
  return(PROPAGATE tip iterations output)
endfunction()

function(compare across ranks)
  solve("${SERIAL}" ${across} --executor host)
  math(EXPR most_iterations "${iterations} + 2")
  set(serial_tip ${tip})
  solve("${MPIEXEC}" -n ${ranks} "${PROGRAM}" ${across} --executor ${EXECUTOR})
  expect_match("${output}" "on ${ranks} ranks, the first on the ${place}")
  math(EXPR difference "${tip} - ${serial_tip}")
  if(NOT difference MATCHES "^(-1|0|1)$" OR iterations GREATER most_iterations)
    message(FATAL_ERROR "The serial tip is ${serial_tip}, within ${most_iterations} iterations:\n${output}")
  endif()
endfunction()

if(EXECUTOR STREQUAL "cuda")
  set(place GPU)
  compare(2 3)
else()
  set(place host)
  foreach(ranks 1 2 3 5)
    compare(3 ${ranks})
  endforeach()
  compare(1 10) # which has 9 sections, so the last rank has none

  attempt("${MPIEXEC}" -n 2 "${PROGRAM}" 0)
  expect_match("${status} ${errors}" "^1 .*1 to 400")
endif()

file(REMOVE_RECURSE "${scratch}")
