if(NOT TARGET saddle_ipopt)
  saddle_absent_test(ipopt_tests "saddle_ipopt is built on Linux only")
  return()
endif()

saddle_host_program(ma27_host_test ma27_test.cpp)
saddle_register_test(ma27_host_test host)
target_link_libraries(ma27_host_test PRIVATE saddle_ipopt)

include("${PROJECT_SOURCE_DIR}/cmake/find-ipopt.cmake")
if(NOT TARGET ipopt_peer)
  saddle_absent_test(ipopt_host_test "Ipopt was not found, so saddle_ipopt is tested without it")
  return()
endif()

# It does not link the library: Ipopt must find and load it, as it does for a user.
saddle_host_program(ipopt_host_test ipopt_test.cpp)
saddle_register_test(ipopt_host_test host)
target_link_libraries(ipopt_host_test PRIVATE ipopt_peer)
add_dependencies(ipopt_host_test saddle_ipopt)
set_property(
  TEST ipopt_host_test
  PROPERTY ENVIRONMENT_MODIFICATION "SADDLE_IPOPT=set:$<TARGET_FILE:saddle_ipopt>"
           "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:saddle_ipopt>"
           OPENBLAS_NUM_THREADS=set:1)
