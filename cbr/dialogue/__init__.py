"""What to ask next, and what would change the answer."""
