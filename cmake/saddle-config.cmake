# What find_package(saddle) runs. The block keeps its variables out of the consumer's scope.
set(saddle_results ${saddle_FIND_COMPONENTS})
list(TRANSFORM saddle_results REPLACE ".+" "saddle_\\0_FOUND")

block(SCOPE_FOR VARIABLES PROPAGATE saddle_FOUND saddle_NOT_FOUND_MESSAGE ${saddle_results})
  if(saddle_FIND_QUIETLY)
    # Passing QUIET on is not enough: FindCUDAToolkit, for one, prints what it finds for itself.
    set(CMAKE_MESSAGE_LOG_LEVEL ERROR)
  endif()

  if(NOT CMAKE_C_COMPILER_LOADED AND NOT CMAKE_CXX_COMPILER_LOADED)
    # FindCUDAToolkit stops with an error if one of these is named but its language is not enabled.
    set(CMAKE_C_COMPILER "")
    set(CMAKE_CXX_COMPILER "")
  endif()

  set(saddle_NOT_FOUND_MESSAGE "")
  foreach(component IN LISTS saddle_FIND_COMPONENTS)
    set(saddle_${component}_FOUND FALSE)
    if(component MATCHES "^(host|saddle)$")
      set(saddle_${component}_FOUND TRUE)
    elseif(component MATCHES "^(cudss|cusparse|mpi|mumps|petsc)$")
      include("${CMAKE_CURRENT_LIST_DIR}/saddle-${component}.cmake")
      cmake_language(CALL saddle_add_${component}_target)
      if(TARGET saddle::${component})
        set(saddle_${component}_FOUND TRUE)
      endif()
    else()
      set(saddle_${component}_absent
          "saddle has no component '${component}'. It has host, cudss, cusparse, mpi, mumps and petsc")
    endif()
    if(saddle_FIND_REQUIRED_${component} AND NOT saddle_${component}_FOUND)
      set(saddle_FOUND FALSE)
      string(APPEND saddle_NOT_FOUND_MESSAGE "${saddle_${component}_absent}.\n")
    endif()
  endforeach()

  # After a failure these names stay free, so the consumer can fall back on add_subdirectory.
  if(NOT saddle_NOT_FOUND_MESSAGE AND NOT TARGET saddle::saddle)
    include("${CMAKE_CURRENT_LIST_DIR}/saddle-targets.cmake")
    include("${CMAKE_CURRENT_LIST_DIR}/saddle-toolchain.cmake")
    saddle_adapt_to_toolchain(saddle::host saddle::saddle)
  endif()
endblock()

unset(saddle_results)
