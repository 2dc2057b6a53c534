"""Policy text to a frozen tree with source spans, and back."""
