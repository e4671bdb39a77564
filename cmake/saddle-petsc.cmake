# Defines saddle::petsc if it finds MPI, and PETSc through pkg-config. The target is made where it is
# used and never exported. ARGN may be GLOBAL.
include("${CMAKE_CURRENT_LIST_DIR}/saddle-mpi.cmake")

function(saddle_add_petsc_target)
  if(TARGET saddle::petsc)
    return()
  endif()
  # PETSc's headers include MPI's, which its pkg-config file does not mention.
  saddle_add_mpi_target(${ARGN})
  find_package(PkgConfig QUIET)
  if(PkgConfig_FOUND AND TARGET saddle::mpi)
    pkg_search_module(SADDLE_PETSC QUIET IMPORTED_TARGET ${ARGN} PETSc>=3.18 petsc>=3.18)
  endif()
  if(TARGET PkgConfig::SADDLE_PETSC)
    add_library(saddle::petsc INTERFACE IMPORTED ${ARGN})
    # Its compile options are those that PETSc was built with, which nvcc may refuse.
    target_include_directories(saddle::petsc INTERFACE ${SADDLE_PETSC_INCLUDE_DIRS})
    target_link_libraries(saddle::petsc INTERFACE saddle::mpi $<LINK_ONLY:PkgConfig::SADDLE_PETSC>)
  endif()
endfunction()

set(saddle_petsc_absent "saddle::petsc needs MPI and PETSc 3.18 or later, which pkg-config must find")
