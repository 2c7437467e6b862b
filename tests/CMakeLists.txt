add_subdirectory(cpp)

add_library(clperf_fault_layer MODULE faults/fault_layer.cpp faults/lifetimes.cpp)
target_compile_features(clperf_fault_layer PRIVATE cxx_std_20)
target_compile_definitions(clperf_fault_layer PRIVATE CL_TARGET_OPENCL_VERSION=300)
find_package(OpenCL REQUIRED)
target_include_directories(clperf_fault_layer PRIVATE ${OpenCL_INCLUDE_DIRS})
