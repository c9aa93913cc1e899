"""What every numba kernel shares: its settings, its cache, and vector operations."""
