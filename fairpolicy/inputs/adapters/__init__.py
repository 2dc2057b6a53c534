"""What is not a table, to a `Dataset`: arrays, MetricFrames and fitted models."""
