"""A search that one attribute leads: an index of its values offers them, and their cases are scored in full."""
