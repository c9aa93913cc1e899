"""A guided diagnosis: ask what tells most for its cost, answer, say why not another, and learn.

Here a made-up pump answers the questions. To answer them yourself, see ``cbr ask``.
"""

from pathlib import Path

import cbr

MODEL = {
    "attributes": {
        "sign": {"question": "Is there {}?"},
        "hours": {"question": "What does the hour meter say?", "cost": 2},
        "power": {"question": "What does the rating plate say?", "fixed": True},
    }
}
PUMP = {"sign": {"noise", "low flow"}, "hours": 2000, "power": 4, "warranty": None}

log = Path(__file__).parent / "pumps" / "tuesday.csv"
cases = cbr.CaseBase.in_memory(log, solution="cause", key="job", ignore="visited", model=MODEL)
reasoner = cbr.Reasoner(cases)

dialogue = cbr.Dialogue(reasoner, {"sign": ["noise"]})
while question := dialogue.question:
    value = PUMP[question.attribute]
    reply = value if question.member is None else question.member in value
    print(question.text, "I don't know" if reply is None else reply)
    dialogue.answer(reply)

proposal = dialogue.proposal
print(f"\nIt is the {proposal.solution['cause']} ({proposal.confidence:.0%}). {proposal.evidence['text']}")

contrast = reasoner.contrast(dialogue.problem, "bearing")
print(f"It would be the bearing with {contrast.to_json()['changes']}, as in job {contrast.case['job']}.")

print("Retained as case", reasoner.retain(reasoner.revise(proposal)))
