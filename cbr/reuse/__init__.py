"""Reuse, the second R: from the matching cases to a proposal."""
