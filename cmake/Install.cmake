# clperf finds its files in one folder, laid out like a checkout that has been built. A wheel
# holds that folder inside the Python package, and has no C++ library.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

if(SKBUILD)
  set(home clperf/home)
else()
  set(home "${CMAKE_INSTALL_LIBDIR}/clperf")
endif()

list(TRANSFORM CLPERF_WORKLOADS PREPEND perf_ OUTPUT_VARIABLE programs)
install(TARGETS clperf_layer clperf_manifest clperf_scatter clperf_trace ${programs}
  DESTINATION "${home}/build/perf")
install(DIRECTORY cmake DESTINATION "${home}"
  PATTERN Install.cmake EXCLUDE PATTERN clperfConfig.cmake.in EXCLUDE)
install(FILES LICENSE DESTINATION "${home}")
install(DIRECTORY data/qmc DESTINATION "${home}/data" PATTERN "*.txt" EXCLUDE)
if(SKBUILD)
  return()
endif()

install(PROGRAMS perf.py DESTINATION "${home}")
install(DIRECTORY perf/python DESTINATION "${home}/perf" PATTERN __pycache__ EXCLUDE)
cmake_path(ABSOLUTE_PATH home BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE full_home)
file(RELATIVE_PATH launcher "${CMAKE_INSTALL_FULL_BINDIR}" "${full_home}/perf.py")
file(CREATE_LINK "${launcher}" "${PROJECT_BINARY_DIR}/clperf-link" SYMBOLIC)
install(FILES "${PROJECT_BINARY_DIR}/clperf-link" TYPE BIN RENAME clperf)

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/clperf")
set_target_properties(clperf_harness PROPERTIES EXPORT_NAME harness)
install(TARGETS clperf_harness EXPORT clperfTargets
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" "${CMAKE_INSTALL_INCLUDEDIR}/clperf/compat")
install(DIRECTORY perf/include/ TYPE INCLUDE)
install(EXPORT clperfTargets NAMESPACE clperf:: DESTINATION "${package}")
configure_package_config_file(cmake/clperfConfig.cmake.in clperfConfig.cmake
  INSTALL_DESTINATION "${package}" PATH_VARS home)
write_basic_package_version_file(clperfConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/clperfConfig.cmake"
  "${PROJECT_BINARY_DIR}/clperfConfigVersion.cmake" DESTINATION "${package}")
