# Builds and runs the contributor's guide, each of whose blocks starts with the name of its file.
set(guide "${PROJECT_SOURCE_DIR}/docs/contributing.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${guide}")
file(READ "${guide}" rest)
while(rest MATCHES "```c\\+\\+\n// ([^\n]+)\n(.*)")
  set(rest "${CMAKE_MATCH_2}")
  string(FIND "${rest}" "```" end)
  string(SUBSTRING "${rest}" 0 ${end} code)
  file(CONFIGURE OUTPUT "${CMAKE_MATCH_1}" CONTENT "@code@" @ONLY)
endwhile()
saddle_host_program(guide_test "${CMAKE_CURRENT_BINARY_DIR}/tests/sparse/row_lengths_test.cpp")
saddle_register_test(guide_test host)
target_include_directories(guide_test PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/include")

# Builds the tutorial's blocks as one program, which must print what the page says.
set(tutorial "${PROJECT_SOURCE_DIR}/docs/tutorial.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${tutorial}")
file(READ "${tutorial}" rest)
set(code "")
while(rest MATCHES "```c\\+\\+\n([^`]*)```(.*)")
  string(APPEND code "${CMAKE_MATCH_1}")
  set(rest "${CMAKE_MATCH_2}")
endwhile()
file(CONFIGURE OUTPUT rod.cpp CONTENT "@code@" @ONLY)
saddle_host_program(tutorial "${CMAKE_CURRENT_BINARY_DIR}/rod.cpp")
saddle_link_planner(tutorial host narrow)
add_test(NAME tutorial COMMAND tutorial)
string(REGEX MATCH "```text\n([^`]*)```" printed "${rest}")
set_tests_properties(tutorial PROPERTIES LABELS "host;docs" PASS_REGULAR_EXPRESSION "^${CMAKE_MATCH_1}$")

# Compiles the C++ blocks of the README and the manual, so that they cannot go out of date.
if(NOT SADDLE_BUILD_CUDA)
  return()
endif()

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
saddle_add_cusparse_target()
saddle_add_mpi_target()
saddle_add_mumps_target()
saddle_add_petsc_target()
add_library(manual_code OBJECT manual.cu)
target_link_libraries(manual_code PRIVATE saddle::saddle saddle::cusparse)
# On the way to PTX, nvcc's front end checks host and device code alike, and no other stage runs.
set_target_properties(manual_code PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES OFF)
target_compile_options(manual_code PRIVATE -fdevice-syntax-only -w)
target_compile_definitions(manual_code PRIVATE SADDLE_DETAIL_LINKED_PLANNER)

function(saddle_page_needs page target)
  if(TARGET ${target})
    target_link_libraries(manual_code PRIVATE ${target})
  else()
    list(FILTER pages EXCLUDE REGEX "/${page}$")
    set(pages "${pages}" PARENT_SCOPE)
  endif()
endfunction()
find_package(Eigen3 3.4 QUIET NO_MODULE)
saddle_page_needs(eigen.md Eigen3::Eigen)
saddle_page_needs(mpi.md saddle::mpi)
saddle_page_needs(mpi-solvers.md saddle::mpi)
saddle_page_needs(petsc.md saddle::petsc)
saddle_page_needs(factorisations.md saddle::mumps)

add_custom_command(
  OUTPUT manual.cu
  COMMAND "${CMAKE_COMMAND}" "-DPAGES=${pages}" "-DCONTEXT=${CMAKE_CURRENT_SOURCE_DIR}/context.cu"
          -DOUTPUT=manual.cu -P "${CMAKE_CURRENT_SOURCE_DIR}/extract.cmake"
  DEPENDS ${pages} extract.cmake
  VERBATIM)
