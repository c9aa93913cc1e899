"""CoverCBR."""
