include_guard(GLOBAL)

# clperf_embed_kernels(<target> <file or folder>...)
# A folder gives its .cl files and tuning/*.json. Targets with the same list share one object.
function(clperf_embed_kernels target)
  set(names "")
  set(files "")
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    if(IS_DIRECTORY "${path}")
      file(GLOB found CONFIGURE_DEPENDS RELATIVE "${path}" "${path}/*.cl" "${path}/tuning/*.json")
      list(APPEND names ${found})
      list(TRANSFORM found PREPEND "${path}/")
      list(APPEND files ${found})
    else()
      cmake_path(GET path FILENAME name)
      list(APPEND names "${name}")
      list(APPEND files "${path}")
    endif()
  endforeach()

  string(MD5 digest "${ARGN};${names}")
  string(SUBSTRING ${digest} 0 8 digest)
  set(library clperf_kernels_${digest})
  if(NOT TARGET ${library})
    set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedKernels.cmake")
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${library}.cpp")
    add_custom_command(OUTPUT "${source}"
      COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${source}" "-DNAMES=${names}" "-DFILES=${files}"
        -P "${script}"
      DEPENDS ${files} "${script}"
      COMMENT "Embedding kernels"
      VERBATIM)
    add_library(${library} OBJECT "${source}")
    target_compile_features(${library} PRIVATE cxx_std_20)
  endif()
  target_link_libraries(${target} PRIVATE ${library})
endfunction()

# What all workloads of a build share: the note of its commit, and the table after the tests.
function(_clperf_prepare_build)
  if(TARGET clperf_build_info)
    return()
  endif()
  set(scripts "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  add_custom_target(clperf_build_info
    COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${CMAKE_SOURCE_DIR}"
      "-DOUTPUT=${CMAKE_BINARY_DIR}/perf/commit.json" -P "${scripts}/DescribeBuild.cmake"
    VERBATIM)

  find_package(Python3 3.11 QUIET COMPONENTS Interpreter)
  if(NOT Python3_FOUND)
    set(Python3_EXECUTABLE python3)
  endif()
  cmake_path(GET scripts PARENT_PATH root)
  set_property(GLOBAL PROPERTY CLPERF_DRIVER "${Python3_EXECUTABLE}" "${root}/perf.py")
  if(PROJECT_IS_TOP_LEVEL)
    set(CLPERF_DRIVER "\\\"${Python3_EXECUTABLE}\\\" \\\"${root}/perf.py\\\"")
    configure_file("${scripts}/CTestCustom.cmake.in" "${CMAKE_BINARY_DIR}/CTestCustom.cmake" @ONLY)
  endif()
endfunction()

# clperf_add_workload(<name> SOURCES <file>... [KERNELS <file or folder>...] [BASELINES <folder>])
# Builds <build>/perf/perf_<name>, and adds a test perf.<name>.<variant> for each gated variant.
function(clperf_add_workload name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BASELINES" "SOURCES;KERNELS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "clperf_add_workload(${name} ${arg_UNPARSED_ARGUMENTS}): expected "
      "SOURCES <file>... [KERNELS <file or folder>...] [BASELINES <folder>]")
  endif()
  if(NOT arg_BASELINES)
    set(arg_BASELINES "${CMAKE_SOURCE_DIR}/baselines")
  endif()
  cmake_path(ABSOLUTE_PATH arg_BASELINES NORMALIZE)
  _clperf_prepare_build()

  set(target perf_${name})
  add_executable(${target} ${arg_SOURCES})
  add_dependencies(${target} clperf_build_info)
  target_link_libraries(${target} PRIVATE clperf::harness)
  # The generator expression keeps multi-configuration generators from adding a folder.
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/perf>")
  clperf_embed_kernels(${target} ${arg_KERNELS})

  get_property(CLPERF_DRIVER GLOBAL PROPERTY CLPERF_DRIVER)
  set(tests "${CMAKE_CURRENT_BINARY_DIR}/${target}_tests.cmake")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/DiscoverTests.cmake.in" "${tests}" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${tests}")
endfunction()
