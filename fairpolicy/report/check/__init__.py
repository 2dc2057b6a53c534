"""The report of a check: `outline.py` says what it holds, and the other modules make its parts."""
