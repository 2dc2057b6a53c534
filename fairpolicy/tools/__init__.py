"""What is built on a check: `compare`, `diff`, `explain`, `monitor` and `scan`."""
