include_guard(GLOBAL)
# A function keeps the policies that it was defined under, whatever the project's are.
cmake_policy(PUSH)
cmake_policy(VERSION 3.21...3.25)

# Generates <source>, which defines clperf::<function>() to hold the files and folders given.
function(_clperf_embed function source)
  set(names "")
  set(files "")
  foreach(path IN LISTS ARGN)
    if(IS_DIRECTORY "${path}")
      file(GLOB found CONFIGURE_DEPENDS RELATIVE "${path}"
        "${path}/*.cl" "${path}/*.h" "${path}/tuning/*.json")
      list(APPEND names ${found})
      list(TRANSFORM found PREPEND "${path}/")
      list(APPEND files ${found})
    else()
      cmake_path(GET path FILENAME name)
      list(APPEND names "${name}")
      list(APPEND files "${path}")
    endif()
  endforeach()
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedKernels.cmake")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${source}")
  # It runs in every build, since no date shows a file that was moved into place or left the list.
  add_custom_command(OUTPUT "${source}.always" COMMAND "${CMAKE_COMMAND}" -E true
    COMMENT "Looking at the kernels")
  set_source_files_properties("${source}.always" PROPERTIES SYMBOLIC TRUE)
  add_custom_command(OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${source}" "-DFUNCTION=${function}" "-DNAMES=${names}"
      "-DFILES=${files}" -P "${script}"
    DEPENDS ${files} "${script}" "${source}.always"
    COMMENT "Embedding kernels"
    VERBATIM)
endfunction()

# clperf_embed_kernels(<target> <file or folder>...)
# A folder gives its .cl and .h files and tuning/*.json. Targets with one list share one object.
function(clperf_embed_kernels target)
  set(paths "")
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    list(APPEND paths "${path}")
  endforeach()
  string(MD5 digest "${paths}")
  string(SUBSTRING ${digest} 0 8 digest)
  set(library clperf_kernels_${digest})
  if(NOT TARGET ${library})
    _clperf_embed(embedded_files ${library}.cpp ${paths})
    add_library(${library} OBJECT "${CMAKE_CURRENT_BINARY_DIR}/${library}.cpp")
    target_compile_features(${library} PRIVATE cxx_std_20)
  endif()
  target_link_libraries(${target} PRIVATE ${library})
endfunction()

# Makes clperf::opencl stand for the OpenCL that the project has found, and looks only if it has not.
function(_clperf_find_opencl)
  if(NOT (TARGET OpenCL::OpenCL OR OpenCL_LIBRARIES OR OPENCL_LIBRARIES))
    # A project's own FindOpenCL.cmake may be older than imported targets.
    set(CMAKE_MODULE_PATH "")
    find_package(OpenCL REQUIRED)
  endif()
  set_property(TARGET clperf::opencl PROPERTY INTERFACE_LINK_LIBRARIES "")
  if(TARGET OpenCL::OpenCL)
    target_link_libraries(clperf::opencl INTERFACE OpenCL::OpenCL)
  else()
    target_link_libraries(clperf::opencl INTERFACE ${OpenCL_LIBRARIES} ${OPENCL_LIBRARIES})
    target_include_directories(clperf::opencl INTERFACE
      ${OpenCL_INCLUDE_DIRS} ${OPENCL_INCLUDE_DIRS})
  endif()
endfunction()
add_library(clperf::opencl INTERFACE IMPORTED GLOBAL)
set_property(TARGET clperf::opencl PROPERTY INTERFACE_LINK_LIBRARIES
  "$<IF:$<TARGET_EXISTS:OpenCL::OpenCL>,OpenCL::OpenCL,-lOpenCL>")

# Sets CLPERF_DRIVER to the command that starts clperf on its own Python.
function(_clperf_find_driver)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH home)
  if(NOT EXISTS "${home}/perf.py")
    # In a wheel, home is PREFIX/lib/python3.X/site-packages/clperf/home.
    find_program(clperf_command NAMES clperf HINTS "${home}/../../../../../bin" NO_CACHE REQUIRED)
    set(CLPERF_DRIVER "${clperf_command}" PARENT_SCOPE)
    return()
  endif()
  # perf.py moves to its .venv by itself. FindPython3 would settle the project's choice of Python.
  get_property(python GLOBAL PROPERTY CLPERF_PYTHON)
  if(Python3_EXECUTABLE)
    set(python "${Python3_EXECUTABLE}")
  elseif(NOT python)
    # It says where it is, since a version manager's shim would slow the start of every test.
    execute_process(COMMAND python3 -c "import sys; print(sys.executable)"
      OUTPUT_VARIABLE python OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(NOT python)
      set(python python3)
    endif()
    set_property(GLOBAL PROPERTY CLPERF_PYTHON "${python}")
  endif()
  set(CLPERF_DRIVER "${python}" "${home}/perf.py" PARENT_SCOPE)
endfunction()

# clperf_summarise_after_tests()
# Makes `ctest` end with a table of all verdicts. It adds to the build's CTestCustom.cmake.
function(clperf_summarise_after_tests)
  _clperf_find_driver()
  list(JOIN CLPERF_DRIVER "\\\" \\\"" CLPERF_DRIVER)
  set(CLPERF_DRIVER "\\\"${CLPERF_DRIVER}\\\"")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CTestCustom.cmake.in"
    "${CMAKE_BINARY_DIR}/perf/CTestCustom.cmake" @ONLY)
  _clperf_at_the_end(_clperf_add_line "${CMAKE_BINARY_DIR}/CTestCustom.cmake"
    "include(\"${CMAKE_BINARY_DIR}/perf/CTestCustom.cmake\")")
endfunction()

# For a file that the project may write too.
function(_clperf_add_line file line)
  file(APPEND "${file}" "")
  file(READ "${file}" text)
  string(FIND "${text}" "${line}" place)
  if(place EQUAL -1)
    file(APPEND "${file}" "\n${line}\n")
  endif()
endfunction()

# A workload that leaves the project would stay in the build folder, and be judged as if it had not.
function(_clperf_remove_stale_workloads)
  get_property(declared GLOBAL PROPERTY CLPERF_DECLARED_PROGRAMS)
  set(listing "${CMAKE_BINARY_DIR}/perf/workloads.txt")
  if(EXISTS "${listing}")
    file(STRINGS "${listing}" earlier)
    foreach(program IN LISTS earlier)
      list(FIND declared "${program}" place)
      if(place EQUAL -1)
        file(REMOVE "${CMAKE_BINARY_DIR}/perf/${program}")
      endif()
    endforeach()
  endif()
  list(JOIN declared "\n" lines)
  file(WRITE "${listing}" "${lines}\n")
endfunction()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _clperf_remove_stale_workloads)

# What all workloads of a build share: the note of its commit, and clperf's tools.
function(_clperf_prepare_build)
  if(TARGET clperf_build_info)
    return()
  endif()
  add_custom_target(clperf_build_info
    COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${CMAKE_SOURCE_DIR}"
      "-DOUTPUT=${CMAKE_BINARY_DIR}/perf/commit.json"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/DescribeBuild.cmake"
    VERBATIM)
  # Make builds targets that are named together one after another, and these at once.
  add_custom_target(clperf-workloads)
  if(TARGET clperf_manifest)
    add_dependencies(clperf_build_info clperf_layer clperf_manifest clperf_scatter clperf_trace)
  endif()
endfunction()

# An application's manifest may run any program or library of the project, so its target needs all.
function(_clperf_depend_on_programs application folder)
  get_property(declared GLOBAL PROPERTY CLPERF_DECLARED_PROGRAMS)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(excluded ${target} EXCLUDE_FROM_ALL)
    list(FIND declared ${target} place)
    if(type MATCHES "EXECUTABLE|SHARED|MODULE" AND NOT excluded AND place EQUAL -1)
      add_dependencies(${application} ${target})
    endif()
  endforeach()
  get_directory_property(inner DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(each IN LISTS inner)
    get_directory_property(excluded DIRECTORY "${each}" EXCLUDE_FROM_ALL)
    if(NOT excluded)
      _clperf_depend_on_programs(${application} "${each}")
    endif()
  endforeach()
endfunction()

# Calls a function once the project has added all of its targets.
function(_clperf_at_the_end function)
  list(JOIN ARGN "]==] [==[" words)
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==]
    CALL ${function} [==[${words}]==])")
endfunction()

# Adds the tests of the workload <name>, whose file is perf/perf_<name>, perhaps with a suffix.
function(_clperf_declare name baselines)
  if(NOT baselines)
    set(baselines "${CMAKE_SOURCE_DIR}/baselines")
  endif()
  cmake_path(ABSOLUTE_PATH baselines NORMALIZE)
  # Every command looks for the workload's baselines and rules there.
  file(WRITE "${CMAKE_BINARY_DIR}/perf/baselines-of/${name}" "${baselines}")
  _clperf_find_driver()
  set(tests "${CMAKE_CURRENT_BINARY_DIR}/perf_${name}_tests.cmake")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/DiscoverTests.cmake.in" "${tests}" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${tests}")
endfunction()

# clperf_add_workload(<name> SOURCES <file>... [KERNELS <file or folder>...] [BASELINES <folder>])
# clperf_add_workload(<name> MANIFEST <file> [BASELINES <folder>])
# Adds the target perf_<name>, and a test perf.<name>.<variant> for each gated variant.
function(clperf_add_workload name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BASELINES;MANIFEST" "SOURCES;KERNELS")
  if(arg_UNPARSED_ARGUMENTS OR NOT (arg_SOURCES OR arg_MANIFEST)
      OR (arg_MANIFEST AND (arg_SOURCES OR arg_KERNELS)))
    message(FATAL_ERROR "clperf_add_workload(${name} ${arg_UNPARSED_ARGUMENTS}): expected "
      "SOURCES <file>... [KERNELS <file or folder>...] or MANIFEST <file>, "
      "and then [BASELINES <folder>]")
  endif()
  _clperf_prepare_build()

  set(target perf_${name})
  set(link "${CMAKE_BINARY_DIR}/perf/${target}.toml")
  file(REMOVE "${link}")
  if(arg_MANIFEST)
    cmake_path(ABSOLUTE_PATH arg_MANIFEST NORMALIZE)
    if(NOT EXISTS "${arg_MANIFEST}")
      message(FATAL_ERROR "clperf_add_workload(${name}): there is no ${arg_MANIFEST}")
    endif()
    set(suffix .toml)
    file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/perf")
    file(CREATE_LINK "${arg_MANIFEST}" "${link}" SYMBOLIC)
    add_custom_target(${target} ALL)
    file(STRINGS "${arg_MANIFEST}" command REGEX "^[ \t]*[Cc][Oo][Mm][Mm][Aa][Nn][Dd][ \t]*=")
    if(command)
      _clperf_at_the_end(_clperf_depend_on_programs ${target} "${CMAKE_SOURCE_DIR}")
    endif()
  else()
    set(suffix "")
    _clperf_find_opencl()
    add_executable(${target} ${arg_SOURCES})
    target_link_libraries(${target} PRIVATE clperf::harness)
    # The generator expression keeps multi-configuration generators from adding a folder.
    set_target_properties(${target} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/perf>" DEBUG_POSTFIX "")
    clperf_embed_kernels(${target} ${arg_KERNELS})
  endif()
  add_dependencies(${target} clperf_build_info)
  add_dependencies(clperf-workloads ${target})
  set_property(GLOBAL APPEND PROPERTY CLPERF_DECLARED_PROGRAMS ${target}${suffix})
  _clperf_declare(${name} "${arg_BASELINES}")
endfunction()

include("${CMAKE_CURRENT_LIST_DIR}/ClperfTest.cmake")
cmake_policy(POP)
