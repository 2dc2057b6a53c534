"""`init`: a first policy, drafted from the answers to a few questions and, if given, a table."""
