"""Chooses cases and runs them in turns."""
