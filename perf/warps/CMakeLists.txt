# clperf_warps is linked with Oclgrind and its LLVM, so it must be built where it runs. This folder
# is also a project by itself, which an installed clperf builds on first use.
cmake_minimum_required(VERSION 3.20)
project(clperf_warps LANGUAGES CXX)

find_library(CLPERF_OCLGRIND oclgrind)
find_path(CLPERF_OCLGRIND_HEADERS oclgrind/Plugin.h)
if(CLPERF_OCLGRIND AND CLPERF_OCLGRIND_HEADERS)
  execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${CLPERF_OCLGRIND}" OUTPUT_VARIABLE needed)
  string(REGEX MATCH "libLLVM[-.so]+([0-9]+)" needed "${needed}")
  set(llvm "${CMAKE_MATCH_1}")
  find_library(CLPERF_LLVM "LLVM-${llvm}" HINTS "/usr/lib/llvm-${llvm}/lib")
  find_path(CLPERF_LLVM_HEADERS llvm/IR/Module.h HINTS "/usr/lib/llvm-${llvm}/include")
endif()
if(NOT (CLPERF_LLVM AND CLPERF_LLVM_HEADERS))
  set(lacking "--target needs liboclgrind-dev, and the headers of its LLVM (llvm-${llvm}-dev)")
  string(REPLACE " (llvm--dev)" "" lacking "${lacking}")
  if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "${lacking}")
  endif()
  message(STATUS "${lacking}")
  return()
endif()

add_executable(clperf_warps
  card.cpp code.cpp compiler.cpp group.cpp launch.cpp main.cpp requests.cpp sampling.cpp)
target_compile_features(clperf_warps PRIVATE cxx_std_17)
target_include_directories(clperf_warps SYSTEM PRIVATE
  "${CLPERF_OCLGRIND_HEADERS}" "${CLPERF_LLVM_HEADERS}")
target_link_libraries(clperf_warps PRIVATE "${CLPERF_OCLGRIND}" "${CLPERF_LLVM}")
# Oclgrind's classes have no type information. Nearly all of the time is spent in its library.
target_compile_options(clperf_warps PRIVATE -fno-rtti -O1)
set_target_properties(clperf_warps PROPERTIES UNITY_BUILD ON CXX_STANDARD 17
  RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/perf>")
