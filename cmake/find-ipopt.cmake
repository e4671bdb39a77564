# Defines `ipopt_peer` in this directory, if Ipopt is installed. Only tests and benchmarks link it.
find_path(SADDLE_IPOPT_INCLUDE_DIR NAMES coin-or/IpIpoptApplication.hpp coin/IpIpoptApplication.hpp)
find_library(SADDLE_IPOPT_LIBRARY ipopt)
if(SADDLE_IPOPT_INCLUDE_DIR AND SADDLE_IPOPT_LIBRARY)
  add_library(ipopt_peer INTERFACE IMPORTED)
  target_include_directories(ipopt_peer INTERFACE "${SADDLE_IPOPT_INCLUDE_DIR}")
  target_link_libraries(ipopt_peer INTERFACE "${SADDLE_IPOPT_LIBRARY}" ${CMAKE_DL_LIBS})
endif()
