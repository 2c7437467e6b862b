cmake_minimum_required(VERSION 3.25)
project(argmin LANGUAGES CXX)
enable_testing()

find_package(clperf REQUIRED)

clperf_add_workload(argmin SOURCES perf_argmin.cpp)
