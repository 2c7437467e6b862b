"""Gathers the evidence for a verdict's causes, and has explain/ weigh it."""
