"""Sums to verdicts and typed findings, with no prose and no input or output."""
