saddle_add_mumps_target(GLOBAL)

add_library(saddle_qp_problem OBJECT EXCLUDE_FROM_ALL problem.cpp) # The tests use it too.
target_link_libraries(saddle_qp_problem PRIVATE saddle::host)

add_library(saddle_qp_on_host OBJECT EXCLUDE_FROM_ALL on_host.cpp)
target_link_libraries(saddle_qp_on_host PRIVATE saddle::host)
target_compile_options(saddle_qp_on_host PRIVATE -Wall -Wextra -Wpedantic ${native_flag})
if(NOT native_flag) # A planner serves only sources with its own flags.
  saddle_link_planner(saddle_qp_on_host host narrow)
endif()

saddle_example(saddle_qp main.cu narrow)
target_link_libraries(saddle_qp PRIVATE saddle_qp_problem saddle_qp_on_host)
set_target_properties(saddle_qp PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/examples")
if(TARGET saddle::mumps)
  foreach(part saddle_qp saddle_qp_on_host)
    target_link_libraries(${part} PRIVATE saddle::mumps)
    target_compile_definitions(${part} PRIVATE SADDLE_HAS_MUMPS)
  endforeach()
endif()
if(SADDLE_RUN_CUDA)
  target_sources(saddle_qp PRIVATE on_cuda.cu)
  # Only on request, since loading it and cuBLAS takes longer than most problems do.
  if(SADDLE_WITH_CUDSS AND TARGET saddle::cudss)
    target_link_libraries(saddle_qp PRIVATE saddle::cudss)
    target_compile_definitions(saddle_qp PRIVATE SADDLE_HAS_CUDSS)
  endif()
endif()
