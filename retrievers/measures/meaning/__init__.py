"""Texts compared by their embeddings: the models that make those, and where they are kept."""
