"""What a board needs from both governance and the checker: diffs, and proposing a version."""
