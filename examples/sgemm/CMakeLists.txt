cmake_minimum_required(VERSION 3.25)
project(sgemm_gate LANGUAGES CXX)
enable_testing()

find_package(clperf REQUIRED)
find_package(CLBlast REQUIRED)

clperf_add_workload(sgemm SOURCES perf_sgemm.cpp BASELINES baselines)
target_link_libraries(perf_sgemm PRIVATE clblast)
clperf_summarise_after_tests()
