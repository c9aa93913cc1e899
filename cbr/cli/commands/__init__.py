"""A module for each command, named for it. To add one, list it in `cbr.cli`.

A command imports the library inside its function, so that ``cbr --help`` loads neither NumPy nor numba.
"""
