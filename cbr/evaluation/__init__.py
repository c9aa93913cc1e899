"""Measure how well a case base answers problems that it has not seen."""
