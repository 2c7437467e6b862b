cmake_minimum_required(VERSION 3.25)
project(planted LANGUAGES CXX)
find_package(clperf REQUIRED)
clperf_add_workload(planted SOURCES perf_planted.cpp)
