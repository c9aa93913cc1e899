"""Short ways to make a case base of one column, and to read it back."""

import cbr


def column(base, cells, name="x", **options):
    return base(" / ".join([f"{name}\ty", *(f"{cell}\ta" for cell in cells)]), "data.tsv", **options)


def values(cases, name="x"):
    return [case[name] for case in cases]


def answer(cases, problem):
    return next(iter(cbr.Reasoner(cases).solve(problem).solution.values()))
