if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "saddle: saddle_ipopt is built on Linux only")
  return()
endif()

add_library(saddle_ipopt SHARED ma27.cpp)
target_link_libraries(saddle_ipopt PRIVATE saddle::host)
target_compile_options(saddle_ipopt PRIVATE -Wall -Wextra -Wpedantic -fno-semantic-interposition
                                            ${native_flag})

# Ipopt 3.14 unloads the library after each solve, under OpenMP threads that may still be spinning.
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_options(saddle_ipopt PRIVATE "LINKER:--version-script=${exports}" "LINKER:-z,nodelete")
set_target_properties(saddle_ipopt PROPERTIES LINK_DEPENDS "${exports}")

# The only name that Ipopt knows before 3.14.
add_custom_command(
  TARGET saddle_ipopt POST_BUILD
  COMMAND "${CMAKE_COMMAND}" -E create_symlink $<TARGET_FILE_NAME:saddle_ipopt>
          $<TARGET_FILE_DIR:saddle_ipopt>/libhsl.so
  VERBATIM)
