"""What each cut-off and each limit would cost, and how many rows an audit would need."""
