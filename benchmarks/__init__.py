"""Timings and scores, each written into the page of docs/ that shows it."""
