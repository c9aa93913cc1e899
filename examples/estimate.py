"""Estimate a penguin's mass, with what a biologist knows, and see how each case is adjusted."""

from pathlib import Path

import cbr

here = Path(__file__).parent
plain = cbr.CaseBase.in_memory(here / "penguins.csv", solution="body_mass_g")
informed = cbr.CaseBase.in_memory(here / "penguins.csv", model=here / "models" / "penguin_mass.toml")
print("Equal weights:", cbr.evaluate(plain).main)
print("With the model:", cbr.evaluate(informed).main)

proposal = cbr.Reasoner(informed).solve({"species": "Gentoo", "sex": "male", "flipper_length_mm": 236})
print(f"\n{proposal.solution}, likely within {proposal.intervals['body_mass_g']}")
for step in proposal.adjustments[-4:]:
    source = f"case {step.case}" if step.case else "the answer"
    print(f"{source}: {step.before:.0f} {step.change:+.0f} = {step.after:.0f} ({step.reason})")
