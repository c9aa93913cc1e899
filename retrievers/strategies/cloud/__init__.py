"""Cloud-model rules: conditions in words, such as "mass is high", with graded certainty."""
