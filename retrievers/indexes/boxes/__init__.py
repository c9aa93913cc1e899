"""The tree of boxes: the index of numbers and categories."""
