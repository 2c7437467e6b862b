# ctest -S DashboardSteps.cmake,<settings.cmake>
# Updates, configures, builds and tests, for `perf.py nightly`, which writes the settings.
cmake_minimum_required(VERSION 3.25)
include("${CTEST_SCRIPT_ARG}")
set(CTEST_NIGHTLY_START_TIME "00:00:00 UTC")
set(CTEST_RUN_CURRENT_SCRIPT OFF)

# Later steps must not run: the tests would judge the executables of the night before.
macro(require step)
  if(NOT result EQUAL 0)
    file(WRITE "${CLPERF_FAILED_STEP}" "${step}")
    return()
  endif()
endmacro()

ctest_start(${CLPERF_MODEL})

if(CLPERF_CHECKOUT)
  find_program(CTEST_GIT_COMMAND git REQUIRED)
  set(CTEST_GIT_UPDATE_CUSTOM "${CTEST_GIT_COMMAND}" reset --hard ${CLPERF_COMMIT})
  set(CTEST_UPDATE_VERSION_ONLY OFF)
  ctest_update(SOURCE "${CLPERF_CHECKOUT}" RETURN_VALUE changed)
  set(result 0)
  if(changed LESS 0)
    set(result 1)
  endif()
  require(update)
endif()

ctest_configure(OPTIONS "-C;${CLPERF_INITIAL_CACHE}" RETURN_VALUE result)
require(configure)
ctest_build(RETURN_VALUE result)
require(build)
ctest_test(INCLUDE_LABEL "^perf$" INCLUDE "${CLPERF_TESTS}")
