"""How a board approves a policy.

`history` freezes each version under its `digest`. `signing` files the `decisions` of the members
whom the `board` file seats. `tally` counts the decisions, and `approval` says whether a version is
in force.
"""
