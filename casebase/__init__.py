"""Cases, their schema, the TinyDB store, columns, and reading and writing files."""
