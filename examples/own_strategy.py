"""A strategy of your own: the class whose median case is nearest."""

from pathlib import Path

import numpy as np

import cbr


class NearestMedian(cbr.Classifier):
    def __init__(self, reach=3.0):
        self.reach = reach  # abstain beyond this many standard deviations

    def fit(self, training):
        self.numbers = ~training.categorical
        values = np.ma.masked_invalid(training.values[:, self.numbers])
        self.labels = np.unique(training.labels)
        self.medians = np.ma.array([np.ma.median(values[training.labels == c], axis=0) for c in self.labels])
        self.spreads = values.std(axis=0) + 1e-9

    def distances(self, values):
        asked = np.ma.masked_invalid(values[:, None, self.numbers])
        return (abs(asked - self.medians) / self.spreads).mean(axis=2).filled(np.inf)

    def classify(self, values):
        distances = self.distances(values)
        return cbr.Verdicts(self.labels[distances.argmin(axis=1)], distances.min(axis=1) > self.reach)

    def evidence(self, values, names):
        return [
            {
                "text": f"It is {row.min():.1f} deviations from the median {names.label(self.labels[row.argmin()])}."
            }
            for row in self.distances(values)
        ]


cbr.check_retriever(NearestMedian)
cbr.register_retriever("median", NearestMedian)

cases = cbr.CaseBase.in_memory(Path(__file__).parent / "penguins.csv", solution="species")
proposal = cbr.Reasoner(cases, "median", parameters={"reach": 2}).solve({"flipper_length_mm": 220})
print(proposal.solution, proposal.evidence["text"])
