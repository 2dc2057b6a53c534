"""A source's rows to cells, in grouped queries. `pipeline` shows the stages in their order."""
