"""Unmodified programs, which run under the layer."""
