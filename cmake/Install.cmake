# clperf finds its files in one folder, laid out like a checkout that has been built. A wheel
# holds that folder inside the Python package.
include(GNUInstallDirs)

if(SKBUILD)
  set(home clperf/home)
else()
  set(home "${CMAKE_INSTALL_LIBDIR}/clperf")
endif()

list(TRANSFORM CLPERF_WORKLOADS PREPEND perf_ OUTPUT_VARIABLE programs)
install(TARGETS clperf_harness clperf_layer clperf_manifest clperf_scatter clperf_trace ${programs}
  DESTINATION "${home}/build/perf")
install(DIRECTORY "${PROJECT_BINARY_DIR}/cmake" DESTINATION "${home}/build")
install(DIRECTORY cmake DESTINATION "${home}"
  PATTERN Install.cmake EXCLUDE PATTERN Package.cmake EXCLUDE PATTERN clperfConfig.* EXCLUDE)
# The plug-in is compiled on first use, against the machine's Oclgrind.
install(DIRECTORY perf/include perf/warps DESTINATION "${home}/perf")
install(FILES LICENSE DESTINATION "${home}")
install(DIRECTORY data/cards data/qmc DESTINATION "${home}/data" PATTERN "*.txt" EXCLUDE)
if(CLPERF_BUNDLED)
  install(DIRECTORY "${CLPERF_BUNDLED}/" DESTINATION "${home}/bundled")
endif()

# A second package only leads to the first. It lies where CMake looks when the command is in PATH.
if(SKBUILD)
  set(package "${SKBUILD_DATA_DIR}/share/cmake/clperf")
  set(way [[
execute_process(COMMAND "${CMAKE_CURRENT_LIST_DIR}/../../../bin/clperf" --cmake-dir
  OUTPUT_VARIABLE _clperf_package OUTPUT_STRIP_TRAILING_WHITESPACE)]])
else()
  set(package "${CMAKE_INSTALL_LIBDIR}/cmake/clperf")
  set(way [[set(_clperf_package "${CMAKE_CURRENT_LIST_DIR}/../../clperf/build/cmake")]])
endif()
file(WRITE "${PROJECT_BINARY_DIR}/way-to-package.cmake"
  "${way}\n" [[include("${_clperf_package}/clperfConfig.cmake")]] "\n")
install(FILES "${PROJECT_BINARY_DIR}/way-to-package.cmake"
  DESTINATION "${package}" RENAME clperfConfig.cmake)
install(FILES "${PROJECT_BINARY_DIR}/cmake/clperfConfigVersion.cmake" DESTINATION "${package}")
if(SKBUILD)
  return()
endif()

install(PROGRAMS perf.py DESTINATION "${home}")
install(DIRECTORY perf/python DESTINATION "${home}/perf" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY perf/include/ TYPE INCLUDE)
cmake_path(ABSOLUTE_PATH home BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE full_home)
file(RELATIVE_PATH launcher "${CMAKE_INSTALL_FULL_BINDIR}" "${full_home}/perf.py")
file(CREATE_LINK "${launcher}" "${PROJECT_BINARY_DIR}/clperf-link" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/clperf-link" TYPE BIN RENAME clperf)
# perf.py takes its Python packages from there, for as long as the checkout has them.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/.venv" "${PROJECT_BINARY_DIR}/venv-link" SYMBOLIC)
if(EXISTS "${PROJECT_SOURCE_DIR}/.venv")
  install(FILES "${PROJECT_BINARY_DIR}/venv-link" DESTINATION "${home}" RENAME .venv)
endif()
