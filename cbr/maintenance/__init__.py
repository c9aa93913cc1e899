"""Look after a case base: see what is in it, find what is wrong, and shrink it without harm."""
