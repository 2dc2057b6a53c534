"""The estimators that users fit, and what they report of a fitted model."""
