"""Measures how often the gate is right."""
