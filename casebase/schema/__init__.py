"""What the attributes are: their types, their values, and the model file that lists them."""
