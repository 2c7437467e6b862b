# The layer lives in other people's processes, so it brings its own C++ runtime, exports only its
# entry points, and stays loaded as long as a driver may call it back.
add_library(clperf_layer MODULE
  arguments.cpp calls.cpp capture.cpp commands.cpp devices.cpp digests.cpp disguise.cpp entry.cpp
  extensions.cpp ledger.cpp memory.cpp programs.cpp queues.cpp survey.cpp)
target_compile_features(clperf_layer PRIVATE cxx_std_20)
target_compile_definitions(clperf_layer PRIVATE CL_TARGET_OPENCL_VERSION=300)
target_include_directories(clperf_layer PRIVATE
  $<TARGET_PROPERTY:OpenCL::OpenCL,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(clperf_layer PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(clperf_layer PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,nodelete
  LINKER:--gc-sections "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(clperf_layer PROPERTIES UNITY_BUILD ${CLPERF_UNITY_BUILD}
  LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/perf>" DEBUG_POSTFIX "")
