cmake_minimum_required(VERSION 3.22)
project(jobctl VERSION 0.1.0 LANGUAGES CXX)

option(JOBCTL_TESTS "Build the tests" ON)
option(JOBCTL_WERROR "Treat compiler warnings as errors" OFF)
set(JOBCTL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Cuda.cmake)

add_subdirectory(common)
add_subdirectory(config)
add_subdirectory(providers)
add_subdirectory(scheduler)
add_subdirectory(client)
add_subdirectory(trainer)
add_subdirectory(packaging)

if(JOBCTL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
