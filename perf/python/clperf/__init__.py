"""The clperf driver: runs the perf_* executables, judges their times and reports."""

# CMakeLists.txt and pyproject.toml read the version from this line.
__version__ = "0.2.0"
