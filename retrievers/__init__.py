"""Similarity measures, exact search, and the retrieval strategies."""
