"""`scan`: looks for subgroups that a policy does not name. It judges nothing."""
