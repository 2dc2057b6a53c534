"""A source's rows to cells, in grouped queries."""
