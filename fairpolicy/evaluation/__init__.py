"""Sums to values, intervals and verdicts."""
