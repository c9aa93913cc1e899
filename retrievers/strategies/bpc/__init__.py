"""BPC, base point classification: each class keeps a few points that outline it."""
