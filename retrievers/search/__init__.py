"""Exact search: a tree of blocks with per-attribute bounds, and the kernels that walk it."""
