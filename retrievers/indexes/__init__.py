"""Indexes, which offer a search its candidates best first."""
