"""Start with no cases, learn them one at a time, meet a new class, and then tidy up."""

import random
import tempfile
from pathlib import Path

import cbr

birds = list(cbr.CaseBase.in_memory(Path(__file__).parent / "penguins.csv", solution="species"))
random.Random(0).shuffle(birds)
familiar = [bird for bird in birds if bird["species"] != "Gentoo"]
strangers = [bird.problem for bird in birds if bird["species"] == "Gentoo"]

with (
    tempfile.TemporaryDirectory() as folder,
    cbr.CaseBase.create(Path(folder) / "colony", solution="species") as cases,
):
    reasoner = cbr.Reasoner(cases)
    corrections = 0
    for bird in familiar:
        confirmed = reasoner.revise(reasoner.solve(bird.problem), bird.solution)  # the expert's verdict
        corrections += confirmed.corrected
        reasoner.retain(confirmed)
    print(f"Learned {len(cases)} cases, and needed {corrections} corrections.")

    groups = cbr.discover(cbr.Reasoner(cases, "bpc"), strangers[:60])
    print(f"Of 60 birds from a new colony, {sum(len(group.rows) for group in groups)} fit no known class.")
    for group in groups:
        group.label({"species": "Gentoo"})
    print("The next one:", reasoner.solve(strangers[60]).solution)

    plan = cbr.maintain(cases, "condense")
    print(
        f"Condensing would retire {len(plan.removals)} of {len(cases)}: {plan.before.main}, then {plan.after.main}."
    )
    plan.apply()
    print(f"{len(cases)} cases are left. One restore brings back {len(cases.restore())}.")
