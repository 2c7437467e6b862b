"""The kinds of workload, behind one protocol."""
