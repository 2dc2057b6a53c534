"""A policy as a convex program over measured terms, and its solver. Nothing here fits a model."""
