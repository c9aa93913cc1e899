"""The trend: an additive model of the solution, which says what each difference between two problems does."""
