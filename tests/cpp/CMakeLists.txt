find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(clperf_tests
  bench.cpp
  algorithms/test_scan.cpp
  algorithms/test_sort.cpp
  algorithms/test_streaming.cpp
  case/test_case_run.cpp
  case/test_known_outputs.cpp
  case/test_perf_timer.cpp
  case/test_reference_outputs.cpp
  case/test_shared_rules.cpp
  case/test_verify.cpp
  case/test_work_proof.cpp
  host/test_cgroups.cpp
  opencl/test_devices.cpp
  opencl/test_generic_reduce.cpp)
target_include_directories(clperf_tests PRIVATE . "${PROJECT_SOURCE_DIR}/perf/src")
target_link_libraries(clperf_tests PRIVATE clperf_algorithms GTest::gtest_main)
target_compile_definitions(clperf_tests PRIVATE
  CLPERF_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_compile_options(clperf_tests PRIVATE -Og)
set_target_properties(clperf_tests PROPERTIES UNITY_BUILD ${CLPERF_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
clperf_embed_kernels(clperf_tests "${PROJECT_SOURCE_DIR}/kernels")
gtest_discover_tests(clperf_tests
  TEST_PREFIX unit. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit TIMEOUT 600)
