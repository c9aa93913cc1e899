"""The cases as a matrix of numbers, kept in step with the store."""
