"""Anything that a user can give, to a `Dataset`."""
