if(SADDLE_RUN_CUDA)
  saddle_add_cusparse_target()
  saddle_cuda_test(interop_cuda_test interop.cu cusparse_stand_in.cpp)
  target_link_libraries(interop_cuda_test PRIVATE saddle::cusparse)
  foreach(call GetStream SetStream GetPointerMode SetPointerMode SpMV_bufferSize SpMV_preprocess SpMV)
    target_link_options(interop_cuda_test PRIVATE "LINKER:--wrap=cusparse${call}")
  endforeach()
endif()

if(SADDLE_BUILD_CUDA)
  add_test(NAME package_cusparse
           COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
                   "-DGENERATOR=${CMAKE_GENERATOR}" "-DCXX=${CMAKE_CXX_COMPILER}"
                   "-DNVCC=${CMAKE_CUDA_COMPILER}" -P
                   "${CMAKE_CURRENT_SOURCE_DIR}/cusparse_package.cmake")
  set_tests_properties(package_cusparse PROPERTIES LABELS package)
endif()

find_package(Eigen3 3.4 QUIET NO_MODULE)
if(TARGET Eigen3::Eigen)
  saddle_host_test(eigen_test eigen_test.cpp)
  target_link_libraries(eigen_test PRIVATE Eigen3::Eigen)
else()
  saddle_absent_test(eigen_test "Eigen is not installed")
endif()

saddle_add_mumps_target()
if(TARGET saddle::mumps)
  saddle_host_test(factorization_host_test factorization_test.cpp hykkt_on_mumps_test.cpp mumps_test.cpp)
  target_link_libraries(factorization_host_test PRIVATE saddle::mumps)
  if(SADDLE_RUN_CUDA)
    saddle_add_cudss_target()
    saddle_cuda_test(factorization_cuda_test factorization.cu)
    target_link_libraries(factorization_cuda_test PRIVATE saddle::mumps)
    if(TARGET saddle::cudss)
      target_link_libraries(factorization_cuda_test PRIVATE saddle::cudss)
      target_compile_definitions(factorization_cuda_test PRIVATE SADDLE_HAS_CUDSS)
      foreach(call Create Destroy DataCreate DataDestroy DataSet DataGet SetStream Execute
                   GetProperty)
        target_link_options(factorization_cuda_test PRIVATE "LINKER:--wrap=cudss${call}")
      endforeach()
    else()
      saddle_absent_test(cudss_test "cuDSS is not installed")
    endif()
  endif()

  add_test(NAME package_mumps
           COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
                   "-DGENERATOR=${CMAKE_GENERATOR}" "-DCXX=${CMAKE_CXX_COMPILER}"
                   "-DHEADERS=${SADDLE_MUMPS_INCLUDE_DIR}" "-DLIBRARY=${SADDLE_MUMPS_LIBRARY}"
                   "-DCUDSS=$<TARGET_EXISTS:saddle::cudss>" "-DCUDSS_ROOT=${cudss_ROOT}"
                   "-DCUDSS_DIR=${cudss_DIR}"
                   "-DNVCC=${CMAKE_CUDA_COMPILER}" -P "${CMAKE_CURRENT_SOURCE_DIR}/mumps_package.cmake")
  set_tests_properties(package_mumps PROPERTIES LABELS package)
else()
  saddle_absent_test(factorization_test "MUMPS is not installed")
endif()
