"""Digests, versions, diffs and approvals."""
