"""Reaches verdicts: `plan` the cases, find each `old_side`, `judge_case`, and `run` them all."""
