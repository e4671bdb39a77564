# A project that uses saddle in the way that HOW names. SADDLE is a folder or a git URL.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

function(describe_settings result)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(${result} "${languages} ${CMAKE_BUILD_TYPE} ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_STANDARD} \
${CMAKE_CUDA_FLAGS} ${CMAKE_CUDA_ARCHITECTURES} ${CMAKE_CUDA_RUNTIME_LIBRARY}" PARENT_SCOPE)
endfunction()

describe_settings(before)
if(HOW STREQUAL "find_package")
  find_package(saddle 0.1 REQUIRED)
  find_package(saddle REQUIRED)
elseif(HOW STREQUAL "add_subdirectory")
  add_subdirectory("${SADDLE}" saddle)
else()
  include(FetchContent)
  FetchContent_Declare(saddle GIT_REPOSITORY "${SADDLE}" GIT_TAG main)
  FetchContent_MakeAvailable(saddle)
endif()
describe_settings(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "saddle changed this project's settings from '${before}' to '${after}'")
endif()

add_executable(on_host on_host.cpp)
target_link_libraries(on_host PRIVATE saddle::host)
if(HOW STREQUAL "find_package")
  math(EXPR version
       "10000 * ${saddle_VERSION_MAJOR} + 100 * ${saddle_VERSION_MINOR} + ${saddle_VERSION_PATCH}")
  target_compile_definitions(on_host PRIVATE PACKAGE_VERSION=${version})
endif()

if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA) # after saddle was found, which is the harder order
  add_executable(on_device on_device.cu)
  target_link_libraries(on_device PRIVATE saddle::saddle)
endif()
