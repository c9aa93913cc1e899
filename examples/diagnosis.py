"""Diagnose a tumour: compare the strategies, tune the similarity, and ask for the reasons."""

from sklearn.datasets import load_breast_cancer

import cbr

data = load_breast_cancer()
rows = [
    dict(zip(data.feature_names, values, strict=True), diagnosis=data.target_names[target])
    for values, target in zip(data.data, data.target, strict=True)
]
patient = rows.pop()
cases = cbr.CaseBase.in_memory(rows, solution="diagnosis")

for report in cbr.compare(cases, folds=3):
    print(f"{report.retriever:12} {report.main}, abstained on {report.abstained} of {report.tested}")

tuning = cbr.tune(cases, apply=True)
print(f"\nTuning, on held-out cases: {tuning.before.main} before, {tuning.after.main} after\n")

for retriever in ("cover", "sr", "cloud", "bpc"):
    proposal = cbr.Reasoner(cases, retriever).solve(patient)
    print(f"{retriever}: {proposal.solution} ({proposal.confidence:.0%}). {proposal.evidence['text']}")
