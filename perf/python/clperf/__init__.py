"""The clperf driver: runs the perf_* executables, judges their times and reports."""
