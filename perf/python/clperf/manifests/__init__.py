"""Workloads without C++: a .cl file and a TOML manifest. Importing these imports NumPy."""

SNAPSHOT_SUFFIX = ".snapshot"
