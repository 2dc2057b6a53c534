"""Tables in files, databases and data frames, behind the one interface of `Source`."""
