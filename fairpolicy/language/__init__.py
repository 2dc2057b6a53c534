"""What a policy means: the vocabulary, typed expressions and the typed policy."""
