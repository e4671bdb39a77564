saddle_add_mpi_target()
saddle_add_petsc_target()

# Open MPI's settings, which others ignore. The ranks stay on this machine and talk through shared
# memory; there may be more of them than cores, and in a container they run as root.
set(saddle_mpi_environment
    OMPI_MCA_plm=isolated
    OMPI_MCA_oob_tcp_if_include=lo
    OMPI_MCA_pml=ob1
    OMPI_MCA_btl=self,vader
    OMPI_MCA_btl_vader_single_copy_mechanism=none
    OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none
    OMPI_MCA_mpi_yield_when_idle=1
    OMPI_ALLOW_RUN_AS_ROOT=1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    ASAN_OPTIONS=detect_leaks=0 # Open MPI itself leaks
    OPENBLAS_NUM_THREADS=1
    OMP_WAIT_POLICY=passive
    CACHE INTERNAL "For the tests of any folder that start ranks")

function(saddle_mpi_test name label)
  if(TARGET saddle::mpi AND MPIEXEC_EXECUTABLE)
    add_test(NAME ${name} COMMAND ${ARGN})
  else()
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -DCASE=${name} -P
                                  "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/mpi_absent.cmake")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "MPI is not installed")
  endif()
  set_tests_properties(
    ${name} PROPERTIES LABELS "${label};mpi" SKIP_RETURN_CODE 77 TIMEOUT 300
                       ENVIRONMENT "${saddle_mpi_environment};SADDLE_TEST_SKIP_LOG=${skip_logs}/${name}.tsv")
endfunction()

# One program for each executor holds every test, so that the templates are compiled once.
function(saddle_mpi_program executor)
  set(program distributed_${executor}_test)
  if(TARGET saddle::mpi)
    cmake_language(CALL saddle_${executor}_program ${program} ${ARGN})
    target_link_libraries(${program} PRIVATE saddle::mpi saddle_test_main)
    target_link_libraries(${program} PRIVATE batched_${executor}_kernels)
    saddle_link_planner(${program} ${executor} narrow wide)
    if(TARGET saddle::petsc)
      target_link_libraries(${program} PRIVATE saddle::petsc)
      target_compile_definitions(${program} PRIVATE SADDLE_HAS_PETSC)
      if(executor STREQUAL "host") # last, since PETSc's header makes macros of MPI's calls
        target_sources(${program} PRIVATE petsc_test.cpp)
      endif()
    endif()
    if(executor STREQUAL "host")
      set_target_properties(${program} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
  endif()
  foreach(ranks 1 2 3 5)
    saddle_mpi_test(${program}_${ranks} ${executor} "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG}
                    ${ranks} ${MPIEXEC_PREFLAGS} "$<TARGET_FILE:${program}>" --gtest_brief=1)
  endforeach()
endfunction()

saddle_mpi_program(
  host
  environment.cpp
  assembly_test.cpp
  exchange_test.cpp
  failure_test.cpp
  fixing_test.cpp
  krylov_failure_test.cpp
  krylov_test.cpp
  multigrid_test.cpp
  product_test.cpp
  reductions_test.cpp)
if(SADDLE_RUN_CUDA)
  saddle_mpi_program(cuda distributed.cu)
endif()

if(NOT TARGET saddle::petsc)
  saddle_absent_test(petsc_test "PETSc is not installed")
endif()

saddle_mpi_test(
  package_mpi package "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
  "-DGENERATOR=${CMAKE_GENERATOR}" "-DCXX=${CMAKE_CXX_COMPILER}" "-DMPICXX=${MPI_CXX_COMPILER}"
  "-DMPIEXEC=${MPIEXEC_EXECUTABLE}" "-DPETSC=$<TARGET_EXISTS:saddle::petsc>"
  -P "${CMAKE_CURRENT_SOURCE_DIR}/mpi_package.cmake")
