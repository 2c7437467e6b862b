_clperf_find_opencl()
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Threads REQUIRED)

# Parsing library headers is most of the build, so files that share them compile as one.
option(CLPERF_UNITY_BUILD "Compile each of clperf's libraries as one or two files" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options("$<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O2>")
# From version 12 on, fmt/core.h declares fmt::format only on request.
add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE)
# With that compiled in, neither an install nor a user's workload needs fmt.
set(fmt fmt::fmt-header-only)
set(kernels "${PROJECT_SOURCE_DIR}/kernels")

# Under Make, a library would wait for the harness that it links. So each compiles against this, and
# leaves the linking to the executables.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
add_library(clperf_headers INTERFACE)
target_compile_features(clperf_headers INTERFACE cxx_std_20)
target_include_directories(clperf_headers INTERFACE include include/clperf/compat)
target_compile_definitions(clperf_headers INTERFACE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(clperf_headers INTERFACE clperf::opencl)

# Nothing in these is timed, and optimising CLI11 and nlohmann/json would double their cost.
add_library(clperf_formats OBJECT
  src/cli/json_output.cpp src/cli/options.cpp src/cli/plan.cpp src/opencl/tuning.cpp)
# The released wheel is compiled once, and holds a copy of them in every executable.
target_compile_options(clperf_formats PRIVATE "$<IF:$<BOOL:${CLPERF_BUNDLED}>,-Os,-O0>")
target_compile_definitions(clperf_formats PRIVATE CLPERF_VERSION="${PROJECT_VERSION}")
target_include_directories(clperf_formats PRIVATE src)
target_link_libraries(clperf_formats PRIVATE
  clperf_headers ${fmt} CLI11::CLI11 nlohmann_json::nlohmann_json)

_clperf_embed(harness_files harness_files.cpp
  "${kernels}/between_groups.cl" "${kernels}/common.cl" "${kernels}/generic_reduce.cl"
  "${kernels}/reduce_groups.cl" "${kernels}/warp.cl")
# Apart from the archive, so that Make need not wait for the formats before it compiles these.
add_library(clperf_core OBJECT
  src/case/buffer.cpp
  src/case/buffer_sample.cpp
  src/case/case_run.cpp
  src/case/known_outputs.cpp
  src/case/parameter.cpp
  src/case/perf_timer.cpp
  src/case/reference_outputs.cpp
  src/case/scalars.cpp
  src/case/state.cpp
  src/case/state_buffers.cpp
  src/case/state_kernels.cpp
  src/case/state_trials.cpp
  src/case/values.cpp
  src/case/verify_sort.cpp
  src/case/work_proof.cpp
  src/cli/run.cpp
  src/cli/serve.cpp
  src/cli/session.cpp
  src/host/cgroups.cpp
  src/host/code_pages.cpp
  src/host/host_memory.cpp
  src/host/host_threads.cpp
  src/host/parallel.cpp
  src/host/shared_pages.cpp
  src/opencl/build_log.cpp
  src/opencl/busy_kernel.cpp
  src/opencl/clock_probe.cpp
  src/opencl/device_discovery.cpp
  src/opencl/device_selection.cpp
  src/opencl/generic_reduce.cpp
  src/opencl/guard_zones.cpp
  src/opencl/images.cpp
  src/opencl/kernel_files.cpp
  src/opencl/opencl.cpp
  src/opencl/opencl_program.cpp
  src/opencl/opencl_queue.cpp
  src/support/files.cpp
  src/support/npy.cpp
  src/support/numbers.cpp
  src/support/text.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/harness_files.cpp")
add_library(clperf_harness STATIC $<TARGET_OBJECTS:clperf_core> $<TARGET_OBJECTS:clperf_formats>)
add_library(clperf::harness ALIAS clperf_harness)
target_compile_options(clperf_core PRIVATE -fopenmp-simd)
target_include_directories(clperf_core PRIVATE src)
target_link_libraries(clperf_core PRIVATE clperf_headers Boost::headers ${fmt} Threads::Threads)
target_link_libraries(clperf_harness PUBLIC clperf_headers PRIVATE Threads::Threads)
set_target_properties(clperf_harness PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>" DEBUG_POSTFIX "")

add_library(clperf_runner OBJECT manifest/arguments.cpp manifest/contents.cpp manifest/control.cpp
  manifest/fences.cpp manifest/main.cpp manifest/signature.cpp)
target_include_directories(clperf_runner PRIVATE src)
target_link_libraries(clperf_runner PRIVATE clperf_headers ${fmt})
add_executable(clperf_manifest $<TARGET_OBJECTS:clperf_runner>)
target_link_libraries(clperf_manifest PRIVATE clperf::harness)
set_target_properties(clperf_manifest PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/perf>")
clperf_embed_kernels(clperf_manifest)
set_target_properties(clperf_core clperf_formats clperf_runner
  PROPERTIES UNITY_BUILD ${CLPERF_UNITY_BUILD})
# The core's halves share few headers, and build at once. The embedded kernels are in neither, so
# that an edit to one costs little.
set_target_properties(clperf_core PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(core clperf_core SOURCES)
foreach(source IN LISTS core)
  if(source MATCHES "^src/opencl/")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP opencl)
  elseif(source MATCHES "^src/")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP host)
  endif()
endforeach()

add_library(clperf_scatter MODULE scatter/scatter.cpp)
target_compile_features(clperf_scatter PRIVATE cxx_std_20)
target_include_directories(clperf_scatter PRIVATE src)
target_link_options(clperf_scatter PRIVATE LINKER:--as-needed)
set_target_properties(clperf_scatter PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/perf>" DEBUG_POSTFIX "")

add_subdirectory(layer)
# An installed clperf builds this for itself, on the machine whose Oclgrind it must fit.
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT SKBUILD)
  add_subdirectory(warps)
endif()

add_executable(clperf_trace trace/confinement.cpp trace/file_log.cpp trace/file_watch.cpp
  trace/listings.cpp trace/main.cpp trace/private_files.cpp trace/reading_calls.cpp trace/rules.cpp
  trace/scripts.cpp trace/shared_core.cpp trace/socket_calls.cpp trace/stopped_call.cpp
  trace/system_calls.cpp trace/view.cpp trace/writing_calls.cpp)
target_sources(clperf_trace PRIVATE layer/ledger.cpp)
target_compile_definitions(clperf_trace PRIVATE CL_TARGET_OPENCL_VERSION=300)
target_include_directories(clperf_trace PRIVATE
  $<TARGET_PROPERTY:clperf::opencl,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_features(clperf_trace PRIVATE cxx_std_20)
set_target_properties(clperf_trace PROPERTIES UNITY_BUILD ${CLPERF_UNITY_BUILD}
  RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/perf>" DEBUG_POSTFIX "")

if(CLPERF_BUILD_WORKLOADS OR CLPERF_BUILD_TESTS)
  add_library(clperf_algorithms STATIC
    algorithms/elementwise.cpp
    algorithms/layouts.cpp
    algorithms/qmc_definitions.cpp
    algorithms/qmc_device.cpp
    algorithms/reduce.cpp
    algorithms/scan.cpp
    algorithms/sort.cpp
    algorithms/sort_cpu.cpp
    algorithms/sort_merge.cpp
    algorithms/tiling.cpp)
  target_include_directories(clperf_algorithms PUBLIC algorithms PRIVATE src)
  target_link_libraries(clperf_algorithms PRIVATE clperf_headers INTERFACE clperf::harness)
  set_target_properties(clperf_algorithms PROPERTIES UNITY_BUILD ${CLPERF_UNITY_BUILD})
endif()
if(NOT CLPERF_BUILD_WORKLOADS)
  return()
endif()

# Only the peers that a workload links are built.
add_subdirectory(peers EXCLUDE_FROM_ALL)

set(workloads array bandwidth compiler launch qmc reduce saxpy scan sort transform)
if(NOT CLPERF_SUITE)
  # Every project borrows this one, for the copy bandwidth that rates are set against.
  set(workloads bandwidth)
endif()
set(CLPERF_WORKLOADS ${workloads} PARENT_SCOPE)
set(qmc_data ../data/qmc/joe_kuo.txt ../data/qmc/kuo_lattice.txt)
foreach(workload IN LISTS workloads)
  clperf_add_workload(${workload}
    SOURCES perf_${workload}.cpp
    KERNELS "${kernels}" ${${workload}_data}
    BASELINES "${PROJECT_SOURCE_DIR}/baselines")
  # These two can give a first verdict before any peer is compiled.
  if(workload MATCHES "^(compiler|launch)$")
    target_include_directories(perf_${workload} PRIVATE algorithms)
    continue()
  endif()
  if(NOT CLPERF_SUITE)
    target_compile_definitions(perf_${workload} PRIVATE CLPERF_WITHOUT_PEERS)
    target_include_directories(perf_${workload} PRIVATE peers "${CMAKE_CURRENT_BINARY_DIR}/peers")
    target_link_libraries(perf_${workload} PRIVATE clperf_algorithms)
    continue()
  endif()
  target_link_libraries(perf_${workload} PRIVATE clperf_peers)
  # Loading a peer library that the workload does not call would slow every start.
  target_link_options(perf_${workload} PRIVATE LINKER:--as-needed)
endforeach()
