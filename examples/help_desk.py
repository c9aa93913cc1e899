"""A help desk: route a ticket, find what solved the ones like it, and have a language model draft the reply.

The tickets are made up. With ``--meaning`` they are matched by a downloaded model, which needs the extra ``embed``.
"""

import sys
from pathlib import Path

import cbr

TICKETS = Path(__file__).with_name("tickets.csv")
measures = {"message": cbr.Cosine(model="Xenova/all-MiniLM-L6-v2")} if "--meaning" in sys.argv else {}
ticket = {"message": "The VPN drops all the time at home", "channel": "portal"}

# The team is a class, so the similar tickets vote, and the words are learned from.
cases = cbr.CaseBase.in_memory(TICKETS, solution="team", ignore=["ticket", "resolution"])
router = cbr.Reasoner(cases, measures=measures)
proposal = router.solve(ticket)
print(proposal.solution, proposal.evidence["text"])
print(cbr.evaluate(router).ranking)

# Every resolution is worded differently, so the best case's is the answer, and the others are alternatives.
cases = cbr.CaseBase.in_memory(TICKETS, solution="resolution", ignore=["ticket", "team"])
for solution, _ in cbr.Reasoner(cases, measures=measures).solve(ticket).alternatives[:3]:
    print("-", solution["resolution"])


def complete(prompt: str) -> str:
    """Call your language model here. This one only shows what it would be sent."""
    print(prompt)
    return "Switch the VPN client to TCP, as for T-117"


def draft(problem: dict, matches: list[cbr.Match]) -> dict | None:
    """The reuse step: a reply from the matches, or none if no ticket is like this one."""
    solved = [
        f"{match.case['ticket']}: {match.case['message']!r} was solved by {match.case['resolution']!r}"
        for match in matches
        if match.local["message"] > 0.15
    ]
    if not solved:
        return None
    task = "Suggest a fix for the new ticket from these alone, and name the ones that you used."
    return {"resolution": complete("\n".join([task, *solved, f"New ticket: {problem['message']!r}"]))}


desk = cbr.Reasoner(cases, measures=measures, reuse=draft, k=3)
proposal = desk.solve(ticket)
# An agent checks the draft, and what they confirm helps with the next ticket.
desk.retain(desk.revise(proposal, {"resolution": "Switched the VPN client to TCP, which held"}))
print("Next time:", desk.retrieve(ticket)[0].case["resolution"])
