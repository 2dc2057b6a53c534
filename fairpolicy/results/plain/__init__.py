"""Findings in people's terms: who is worse off, by how much, and what is missing."""
