"""What the texts and vectors of a problem say of its solution: a linear model of their parts."""
