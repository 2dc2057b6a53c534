"""The schema of a result, and the wording of what the judge found."""
