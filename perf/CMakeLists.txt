find_package(OpenCL REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)

# Parsing library headers is most of the build, so files that share them compile as one.
option(CLPERF_UNITY_BUILD "Compile each of clperf's libraries as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Nothing in these is timed, and optimising CLI11 and nlohmann/json would double their cost.
add_library(clperf_formats OBJECT src/json_output.cpp src/options.cpp src/tuning.cpp)
target_compile_features(clperf_formats PRIVATE cxx_std_20)
target_compile_options(clperf_formats PRIVATE -O0)
target_include_directories(clperf_formats PRIVATE include)
target_link_libraries(clperf_formats PRIVATE fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)

add_library(clperf_harness STATIC
  src/buffer.cpp
  src/case_run.cpp
  src/device_discovery.cpp
  src/device_selection.cpp
  src/host_memory.cpp
  src/host_threads.cpp
  src/kernel_files.cpp
  src/numbers.cpp
  src/opencl.cpp
  src/opencl_queue.cpp
  src/parallel.cpp
  src/perf_timer.cpp
  src/run.cpp
  src/serve.cpp
  src/shared_pages.cpp
  src/state.cpp
  src/text.cpp
  src/values.cpp
  src/verify_sort.cpp
  $<TARGET_OBJECTS:clperf_formats>)
add_library(clperf::harness ALIAS clperf_harness)
target_compile_features(clperf_harness PUBLIC cxx_std_20)
target_compile_options(clperf_harness PRIVATE $<$<CONFIG:Release>:-O2>)
target_include_directories(clperf_harness PUBLIC include)
target_compile_definitions(clperf_harness PUBLIC CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(clperf_harness
  PUBLIC OpenCL::OpenCL
  PRIVATE Boost::headers fmt::fmt Threads::Threads)

add_library(clperf_algorithms STATIC
  algorithms/elementwise.cpp
  algorithms/reduce.cpp
  algorithms/scan.cpp
  algorithms/sort.cpp
  algorithms/tiling.cpp)
target_include_directories(clperf_algorithms PUBLIC algorithms)
target_link_libraries(clperf_algorithms PUBLIC clperf::harness)
target_compile_options(clperf_algorithms PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(clperf_formats clperf_harness clperf_algorithms
  PROPERTIES UNITY_BUILD ${CLPERF_UNITY_BUILD})

add_subdirectory(peers)

foreach(workload IN ITEMS bandwidth reduce saxpy scan sort transform)
  clperf_add_workload(${workload}
    SOURCES perf_${workload}.cpp
    KERNELS "${PROJECT_SOURCE_DIR}/kernels"
    BASELINES "${PROJECT_SOURCE_DIR}/baselines")
  target_link_libraries(perf_${workload} PRIVATE clperf_peers)
  # Loading a peer library that the workload does not call would slow every start.
  target_link_options(perf_${workload} PRIVATE LINKER:--as-needed)
  target_compile_options(perf_${workload} PRIVATE $<$<CONFIG:Release>:-O2>)
endforeach()
