"""Keep a case base in step with a source whose rows have keys."""
