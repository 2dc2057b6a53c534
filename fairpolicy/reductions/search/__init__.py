"""The search for models that meet a program, and the choice among them."""
