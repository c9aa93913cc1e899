"""What the texts and vectors of a problem say of its class: a linear model of their parts."""
