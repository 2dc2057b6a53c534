"""Every input to sums a group."""
