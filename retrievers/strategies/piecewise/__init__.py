"""Piecewise-linear classification by local training between close opposed prototypes."""
