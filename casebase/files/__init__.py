"""Reading tables from files, frames and dicts, and writing them out."""
