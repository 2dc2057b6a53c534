"""A whole policy in plain English, with what its design stresses and can miss."""
