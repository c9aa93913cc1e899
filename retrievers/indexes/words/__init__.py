"""The inverted index of texts and sets."""
