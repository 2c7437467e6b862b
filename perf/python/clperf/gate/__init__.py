"""Reaches verdicts; records, accepts, bisects and audits."""
