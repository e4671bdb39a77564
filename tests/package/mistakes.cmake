# What a newcomer is told after a mistake in setting up. Nothing here gets as far as compiling.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/script_support.cmake")

# The first error gives the remedy, and no flood of others hides it.
function(expect_refusal standard header remedy)
  file(WRITE "${scratch}/main.cpp" "#include <saddle/${header}>\n")
  attempt("${CXX}" -std=${standard} -fsyntax-only -I "${SOURCE}/include" main.cpp)
  string(REGEX MATCH "error: [^\n]*" first "${errors}")
  expect_match("${header}: ${first}" "${remedy}")
  expect_no_match("${errors}" "error: .*error: .*error: ")
endfunction()

set(ENV{LC_ALL} C)
file(GLOB modules RELATIVE "${SOURCE}/include/saddle" "${SOURCE}/include/saddle/*.cuh")
foreach(header IN LISTS modules)
  expect_refusal(c++20 ${header} "need nvcc; a C.. compiler takes the .hpp")
endforeach()
expect_refusal(c++17 saddle.hpp "compile with -std=c..20")

file(REMOVE_RECURSE "${scratch}")
