# The CMake package, in the folder that `clperf --cmake-dir` prints. It finds clperf's files by
# relative paths, which are the same in a checkout's build/ and in every kind of install.
include(CMakePackageConfigHelpers)
configure_file(cmake/clperfConfig.cmake.in cmake/clperfConfig.cmake COPYONLY)
write_basic_package_version_file(cmake/clperfConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
