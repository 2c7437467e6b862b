# ctest -S cmake/Dashboard.cmake[,Nightly|Experimental|Continuous] -V
#     [-DCLPERF_CDASH_URL=<url>] [-DCLPERF_OPTIONS=<options of perf.py nightly>]
#
# Hands over to `perf.py nightly`, which runs DashboardSteps.cmake and then submits. CTest's own
# submission takes a login page for success, keeps no spool, and prints the token with --debug.
cmake_minimum_required(VERSION 3.25)

separate_arguments(options UNIX_COMMAND "${CLPERF_OPTIONS}")
if(CTEST_SCRIPT_ARG)
  list(APPEND options --model "${CTEST_SCRIPT_ARG}")
endif()
if(CLPERF_CDASH_URL)
  list(APPEND options --submit-url "${CLPERF_CDASH_URL}")
endif()
find_program(CLPERF_PYTHON python3 REQUIRED)
set(CTEST_RUN_CURRENT_SCRIPT OFF)
execute_process(COMMAND "${CLPERF_PYTHON}" "${CMAKE_CURRENT_LIST_DIR}/../perf.py" nightly ${options}
  RESULT_VARIABLE code)
# Left to itself, `ctest -S` exits with 0 whatever happened.
if(NOT code EQUAL 0)
  message(FATAL_ERROR "perf.py nightly exited with ${code}")
endif()
