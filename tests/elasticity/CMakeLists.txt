saddle_example_test(elasticity)

saddle_add_mpi_target()
set(executors host)
if(SADDLE_RUN_CUDA)
  list(APPEND executors cuda)
endif()
foreach(executor IN LISTS executors)
  saddle_mpi_test(
    elasticity_mpi_${executor}_test "${executor};elasticity" "${CMAKE_COMMAND}" -DEXECUTOR=${executor}
    "-DMPIEXEC=${MPIEXEC_EXECUTABLE}" "-DSERIAL=$<TARGET_FILE:saddle_elasticity>"
    "-DPROGRAM=$<TARGET_FILE:saddle_elasticity_mpi>" -P "${CMAKE_CURRENT_SOURCE_DIR}/elasticity_mpi.cmake")
endforeach()
