"""The user's estimator: fitting it, and reading what it predicts. Nothing here knows a rule."""
