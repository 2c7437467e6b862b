"""Processes, files, locks and the machine."""
