"""The store: a TinyDB snapshot, a journal of changes since, and a disposable cache."""
