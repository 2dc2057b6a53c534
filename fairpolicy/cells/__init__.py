"""The sums that every input is reduced to, and the kinds of groups that they form."""
