cmake_minimum_required(VERSION 3.25)
project(clperf VERSION 0.1.0 LANGUAGES CXX)

option(CLPERF_BUILD_TESTS "Build clperf's own tests" OFF)
option(CLPERF_WERROR "Treat warnings in clperf's code as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CLPERF_CDASH_URL "" CACHE STRING "Where `ctest -D Experimental` submits")
  include(CTest)
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")
set(CMAKE_COMPILE_WARNING_AS_ERROR ${CLPERF_WERROR})

include(cmake/ClperfWorkload.cmake)
add_subdirectory(perf)
if(CLPERF_BUILD_TESTS)
  add_subdirectory(tests/cpp)
endif()
