"""Learn the weights, tables, scales and reuse settings that answer best."""
