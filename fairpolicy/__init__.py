"""Fairness policies as text."""
