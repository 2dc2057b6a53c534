"""Help in editors: a language server and a Pygments lexer."""
